import { readFileSync } from 'node:fs'

/** Reads the variable NAME, or the file that NAME_FILE names. An error's message continues "NAME …". */
export function secretFromEnv(env: NodeJS.ProcessEnv, name: string): string | undefined {
  const file = env[`${name}_FILE`]
  if (!file) return env[name]
  if (env[name]) throw new Error(`and ${name}_FILE are both set; keep one`)
  try {
    const text = readFileSync(file, 'utf8').replace(/[\r\n]+$/, '')
    if (!text) throw new Error(`${file} is empty`)
    return text
  } catch (error) {
    throw new Error(`cannot be read from ${name}_FILE: ${(error as Error).message}`)
  }
}
