// What Keyturn would have stored, made here so that seeding need not go through the server.
import { createHmac, randomBytes, randomUUID } from 'node:crypto'
import { encrypt } from '../../plugins/platform/cipher.ts'
import { encryptionKey } from '../../plugins/platform/keys.ts'
import { createTokenFormat, NONCE_BYTES } from '../../plugins/sessions/refresh-token-format.ts'

type Env = Record<string, string>

const hmac = (env: Env, text: string) =>
  createHmac('sha256', env.AUTH_TOKEN_PEPPER ?? '')
    .update(text)
    .digest()

export function newTokens(env: Env, count: number) {
  const tokens = Array.from({ length: count }, () => randomBytes(32).toString('base64url'))
  return { tokens, hashes: tokens.map((token) => hmac(env, token)) }
}

export function newRefreshTokens(env: Env, count: number) {
  const format = createTokenFormat(hmac(env, '\0refresh token\0'))
  const sessionIds = Array.from({ length: count }, () => randomUUID())
  const tokens = sessionIds.map((id) => format.write(randomBytes(NONCE_BYTES), id))
  return { sessionIds, tokens, hashes: tokens.map((token) => hmac(env, token)) }
}

export function sealer(env: Env) {
  const key = encryptionKey(env.AUTH_ENCRYPTION_KEY ?? '')
  return (context: string, plain: Buffer) => encrypt(key, context, plain)
}
