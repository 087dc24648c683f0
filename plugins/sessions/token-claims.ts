import type { JWTVerifyOptions } from 'jose'
import type { Assurance, Principal } from './principal.ts'

export const ALGORITHM = 'EdDSA'
export const TOKEN_TYPE = 'at+jwt'

export interface Claims {
  iss: string
  aud: string
  sub: string
  sid: string
  iat: number
  exp: number
  auth_time: number
  provider: string
  amr: string[]
  assurance: Assurance
  email?: string
  email_verified?: boolean
  /** RFC 9068, on a service's token. */
  client_id?: string
  scope?: string | undefined
  jti?: string
}

/**
 * Whether a token ends in 64 bytes of strict base64url (RFC 7515 §2). The signature covers the exact text of the other
 * parts, but in the signature itself jose accepts padding, white space and spare bits.
 */
export function hasCanonicalSignature(token: string): boolean {
  return /^\.[\w-]{85}[AQgw]$/.test(token.slice(-87))
}

export function verifyOptions(issuer: string, audience: string): JWTVerifyOptions {
  return {
    issuer,
    audience,
    algorithms: [ALGORITHM],
    typ: TOKEN_TYPE,
    requiredClaims: ['sub', 'sid', 'exp', 'auth_time', 'provider', 'assurance'],
  }
}

export function principalOf(claims: Claims): Principal {
  const principal: Principal = {
    subject: { type: claims.assurance === 'service' ? 'service' : 'user', id: claims.sub },
    provider: claims.provider,
    assurance: claims.assurance,
    authenticationId: claims.sid,
    authenticatedAt: new Date(claims.auth_time * 1000).toISOString(),
    expiresAt: new Date(claims.exp * 1000).toISOString(),
  }
  if (claims.assurance === 'service') principal.scopes = claims.scope?.split(' ') ?? []
  return principal
}
