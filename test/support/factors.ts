import { createHash, generateKeyPairSync, randomBytes, sign } from 'node:crypto'
import { isoCBOR } from '@simplewebauthn/server/helpers'
import { TOTP } from 'otpauth'
import { ORIGIN, PASSWORD } from './app.ts'

/** Stops the process's clock in the middle of a time step. `tick()` moves it on by whole steps. */
export function freezeClock(t) {
  const real = Date.now
  let now = Math.floor(real() / 30_000) * 30_000 + 15_000
  Date.now = () => now
  t.teardown(() => {
    Date.now = real
  })
  return (steps = 1) => {
    now += steps * 30_000
  }
}

/** A new user of a started app, with TOTP on. `before` is the session that turned it on. */
export async function withTotp(k, user) {
  const owner = user ?? (await k.signUp())
  const before = await k.signIn(owner)
  const token = before.accessToken
  const { secret, uri } = (await k.post('/account/totp', { password: PASSWORD }, { token })).json()
  const code = (offset = 0) => new TOTP({ secret }).generate({ timestamp: Date.now() + offset * 30_000 })
  const confirm = async () =>
    (await k.post('/account/totp/confirm', { code: code(-1) }, { token })).json().recoveryCodes
  // The last step's code is too old if the next step begins while it is on its way.
  const recoveryCodes = (await confirm()) ?? (await confirm())
  const challenge = async (password = PASSWORD) => (await k.login({ ...owner, password })).json().challenge
  const answer = async (typed, given) =>
    k.post('/auth/second-factor', { challenge: given ?? (await challenge()), code: typed })
  const wrong = () => ['000000', '000001', '000002', '000003'].find((guess) => ![-1, 0, 1].map(code).includes(guess))
  return { ...owner, before, secret, uri, code, wrong, recoveryCodes, challenge, answer }
}

const sha256 = (data) => createHash('sha256').update(data).digest()
const text = (bytes) => Buffer.from(bytes).toString('base64url')
export const PRESENT = 0x01
const VERIFIED = 0x05
const ATTESTED = 0x40

/** An authenticator in software, whose answers a test can spoil in one way at a time. */
export function newAuthenticator() {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' })
  const rawId = randomBytes(16)
  const shell = { id: text(rawId), rawId: text(rawId), type: 'public-key', clientExtensionResults: {} }
  let handle

  function data(rpId, flags, counter) {
    const tail = Buffer.from([flags, 0, 0, 0, counter])
    return Buffer.concat([sha256(rpId), tail])
  }
  const clientData = (type, challenge, origin, framing) =>
    Buffer.from(JSON.stringify({ type, challenge, origin, ...framing }))

  return {
    create(
      { challenge, rp, user },
      { origin = ORIGIN, flags = VERIFIED, fmt = 'none', attStmt = new Map(), alg = -7, selfAttestedAs, framing } = {},
    ) {
      handle = user.id
      const { x, y } = publicKey.export({ format: 'jwk' })
      const point = [x, y].map((part) => new Uint8Array(Buffer.from(part, 'base64url')))
      const key = isoCBOR.encode(
        new Map([
          [1, 2],
          [3, alg],
          [-1, 1],
          [-2, point[0]],
          [-3, point[1]],
        ]),
      )
      const authData = Buffer.concat([
        data(rp.id, flags | ATTESTED, 0),
        Buffer.alloc(16),
        Buffer.from([0, 16]),
        rawId,
        key,
      ])
      const json = clientData('webauthn.create', challenge, origin, framing)
      if (selfAttestedAs) {
        const signature = sign('sha256', Buffer.concat([authData, sha256(json)]), privateKey)
        attStmt.set('alg', selfAttestedAs).set('sig', new Uint8Array(signature))
      }
      const attestation = isoCBOR.encode(
        new Map([
          ['fmt', fmt],
          ['attStmt', attStmt],
          ['authData', new Uint8Array(authData)],
        ]),
      )
      const clientDataJSON = text(json)
      return { ...shell, response: { clientDataJSON, attestationObject: text(attestation), transports: ['internal'] } }
    },

    get(options, changes = {}) {
      const {
        challenge,
        rpId,
        origin = ORIGIN,
        flags = VERIFIED,
        counter = 0,
        userHandle = handle,
        key = privateKey,
        framing,
      } = { ...options, ...changes }
      const [authenticatorData, json] = [
        data(rpId, flags, counter),
        clientData('webauthn.get', challenge, origin, framing),
      ]
      const signature = text(sign('sha256', Buffer.concat([authenticatorData, sha256(json)]), key))
      return {
        ...shell,
        response: { clientDataJSON: text(json), authenticatorData: text(authenticatorData), signature, userHandle },
      }
    },
  }
}

/** Adds a passkey through the session of `token`. */
export async function addPasskey(k, token, proof = { password: PASSWORD }) {
  const authenticator = newAuthenticator()
  const options = (await k.post('/account/passkeys/options', proof, { token })).json()
  const { id } = (await k.post('/account/passkeys', { credential: authenticator.create(options) }, { token })).json()
  const assertion = async (changes) => authenticator.get((await k.post('/auth/passkey/options')).json(), changes)
  const signIn = async (changes) => k.post('/auth/passkey', { credential: await assertion(changes) })
  return { id, authenticator, assertion, signIn }
}
