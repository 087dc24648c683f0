import { secretFromEnv } from '../plugins/platform/secret-file.ts'

/** Never an argument, which other users of the machine and the shell's history would see. */
export function exportPassphrase(env: NodeJS.ProcessEnv): string | undefined {
  try {
    return secretFromEnv(env, 'EXPORT_PASSPHRASE')
  } catch (error) {
    throw new Error(`EXPORT_PASSPHRASE ${(error as Error).message}.`)
  }
}
