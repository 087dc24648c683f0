import { createPrivateKey, createPublicKey, type KeyObject, scrypt, sign } from 'node:crypto'
import { promisify } from 'node:util'
import { calculateJwkThumbprint, createLocalJWKSet, type JWK, jwtVerify } from 'jose'
import { LruMap } from 'toad-cache'
import { type App, decorator } from './decorator.ts'
import { Problem } from './errors.ts'
import { ALGORITHM, type Claims, hasCanonicalSignature, TOKEN_TYPE, verifyOptions } from './token-claims.ts'

declare module './decorator.ts' {
  interface Decorators {
    accessTokens: Awaited<ReturnType<typeof createAccessTokens>>
  }
}

/** Part of the key derivation: changing it changes every deployment's key. */
const SEED_SALT = 'brabo-auth-jwt-seed'
/** RFC 8410: an Ed25519 private key in PKCS #8 is these bytes and then the seed. */
const PKCS8_PREFIX = Buffer.from('302e020100300506032b657004220420', 'hex')
const VERIFIED_TOKENS = 20_000

const encode = (part: object): string => Buffer.from(JSON.stringify(part)).toString('base64url')

/** Derived, not generated, so that every replica has the same key and none is stored. */
async function deriveKey(secret: string): Promise<{ privateKey: KeyObject; jwk: JWK }> {
  const seed = (await promisify(scrypt)(secret, SEED_SALT, 32)) as Buffer
  const privateKey = createPrivateKey({ key: Buffer.concat([PKCS8_PREFIX, seed]), format: 'der', type: 'pkcs8' })
  const jwk = createPublicKey(privateKey).export({ format: 'jwk' }) as JWK
  return { privateKey, jwk: { ...jwk, kid: await calculateJwkThumbprint(jwk), alg: ALGORITHM, use: 'sig' } }
}

async function createAccessTokens({ settings, keys, log }: App) {
  const current = await deriveKey(keys.signingSecret)
  const jwks = { keys: [current.jwk] }
  if (settings.authJwtSecretPrevious) {
    log.warn(
      'AUTH_JWT_SECRET_PREVIOUS is set: its tokens are still accepted. Remove it when the change of key is done.',
    )
    const previous = await deriveKey(settings.authJwtSecretPrevious)
    if (previous.jwk.kid !== current.jwk.kid) jwks.keys.push(previous.jwk)
  }
  const header = encode({ alg: ALGORITHM, typ: TOKEN_TYPE, kid: current.jwk.kid })
  const keySet = createLocalJWKSet(jwks)
  const rules = verifyOptions(settings.publicUrl, settings.authAudience)
  // A signature that held once always holds. Whether the session is alive is never cached.
  const verified = new LruMap<Claims>(VERIFIED_TOKENS)

  return {
    jwks,

    /**
     * `lifetime` is in seconds. Not by jose, which signs on the thread pool: the trip there costs several times what
     * the signature does, and competes with password hashes.
     */
    sign(claims: Omit<Claims, 'iss' | 'aud' | 'iat' | 'exp'>, lifetime: number): string {
      const iat = Math.floor(Date.now() / 1000)
      const payload: Claims = {
        iss: settings.publicUrl,
        aud: settings.authAudience,
        iat,
        exp: iat + lifetime,
        ...claims,
      }
      const signed = `${header}.${encode(payload)}`
      return `${signed}.${sign(null, Buffer.from(signed), current.privateKey).toString('base64url')}`
    },

    /** Checks the signature and the claims, and nothing about the session. */
    async verify(token: string): Promise<Claims> {
      let claims = verified.get(token)
      if (!claims && hasCanonicalSignature(token)) {
        claims = (await jwtVerify<Claims>(token, keySet, rules).catch(() => undefined))?.payload
        if (claims) verified.set(token, claims)
      }
      if (!claims || claims.exp * 1000 <= Date.now()) throw new Problem('invalid_token')
      return claims
    },
  }
}

export default decorator('accessTokens', ['settings', 'keys'], createAccessTokens)
