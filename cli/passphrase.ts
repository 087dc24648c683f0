import { secretFromEnv } from '../plugins/platform/secret-file.ts'

/** The passphrase comes from the environment. An argument would show in the process list and the shell's history. */
export function exportPassphrase(env: NodeJS.ProcessEnv): string | undefined {
  try {
    return secretFromEnv(env, 'EXPORT_PASSPHRASE')
  } catch (error) {
    throw new Error(`EXPORT_PASSPHRASE ${(error as Error).message}.`)
  }
}
