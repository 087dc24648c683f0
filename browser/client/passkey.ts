import { own } from './error.ts'

/**
 * Throws if the browser cannot use passkeys. Call it first, so that no challenge or one-time code is used up in vain.
 */
export function requirePasskeys(): void {
  // Browsers gained both JSON option parsers and `toJSON` together, so checking for one is enough.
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
