import type { Concern } from '../platform/decorator.ts'
import passkeyLogin from './login.ts'
import passkeys from './passkey-store.ts'
import webauthn from './webauthn.ts'

export default { plugins: [passkeys, webauthn, passkeyLogin] } satisfies Concern
