import { own } from './error.ts'

/**
 * Throws if the browser cannot use passkeys. Call it first, so that no challenge or one-time code is used up in vain.
 */
export function requirePasskeys(): void {
  // Browsers gained both JSON option parsers and `toJSON` together, so checking for one is enough.
  if (!globalThis.PublicKeyCredential?.parseRequestOptionsFromJSON)
    throw own('passkey_unsupported', 'Passkeys need an up-to-date browser and https.')
}

const base64url = (bytes?: ArrayBuffer | null): string | undefined =>
  bytes
    ? btoa(String.fromCharCode(...new Uint8Array(bytes))).replace(
        /[+/=]/g,
        (sign) => ({ '+': '-', '/': '_' })[sign] ?? '',
      )
    : undefined

function optional<T>(read: () => T): T | undefined {
  try {
    return read()
  } catch {
    return undefined
  }
}

/**
 * A password manager's extension answers with a plain object that has the prototype of a real credential. Every getter
 * and method that it only inherits throws "Illegal invocation", and `toJSON` is often among them.
 */
function serialize(credential: PublicKeyCredential): object {
  const response = credential.response as AuthenticatorAttestationResponse & AuthenticatorAssertionResponse
  const fields = ['clientDataJSON', 'attestationObject', 'authenticatorData', 'signature', 'userHandle'] as const
  return (
    optional(() => credential.toJSON()) ?? {
      id: credential.id,
      rawId: credential.id,
      type: 'public-key',
      clientExtensionResults: optional(() => credential.getClientExtensionResults()) ?? {},
      response: {
        ...Object.fromEntries(fields.map((field) => [field, base64url(optional(() => response[field]))])),
        transports: optional(() => response.getTransports()),
      },
    }
  )
}

/** Runs a WebAuthn ceremony, and gives the credential as the server takes it. */
export async function ceremony(run: () => Promise<Credential | null>, signal?: AbortSignal): Promise<object> {
  try {
    return serialize((await run()) as PublicKeyCredential)
  } catch (error) {
    const { name } = error as Error
    // For privacy, a browser does not say whether the person declined or has no passkey.
    if (signal?.aborted || /NotAllowed|Abort/.test(name)) throw own('passkey_cancelled', 'No passkey was used.', error)
    if (name === 'InvalidStateError') throw own('passkey_exists', 'This device has your passkey already.', error)
    throw own('passkey_failed', 'The browser could not use a passkey here.', error)
  }
}
