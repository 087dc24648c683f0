import { own } from './error.ts'

/** Call it before asking the server for options, so that nothing is spent on a browser that cannot use them. */
export function requirePasskeys(): void {
  // Browsers gained the two parsers and toJSON together.
  if (!globalThis.PublicKeyCredential?.parseRequestOptionsFromJSON)
    throw own('passkey_unsupported', 'Passkeys need an up-to-date browser and https.')
}

/** Runs a WebAuthn ceremony, and gives the credential as the server takes it. */
export async function ceremony(run: () => Promise<Credential | null>, signal?: AbortSignal): Promise<object> {
  try {
    return ((await run()) as PublicKeyCredential).toJSON()
  } catch (error) {
    const { name } = error as Error
    // For privacy, a browser does not say whether the person declined or has no passkey.
    if (signal?.aborted || /NotAllowed|Abort/.test(name)) throw own('passkey_cancelled', 'No passkey was used.', error)
    if (name === 'InvalidStateError') throw own('passkey_exists', 'This device has your passkey already.', error)
    throw own('passkey_failed', 'The browser could not use a passkey here.', error)
  }
}
