import { isUtf8 } from 'node:buffer'
import { createHmac, type KeyObject, timingSafeEqual } from 'node:crypto'
import { type Fields, parseFields } from '../platform/json.ts'

export interface LegacyClaims {
  iat: number
  exp: number
}

const MAX_TOKEN_BYTES = 4096
const MAX_DATA_CHARACTERS = 256
/** The last second that a Date can hold. */
const MAX_SECONDS = 8.64e12
/** 48 bytes in base64url. An Ed25519 signature takes 86, so a native token never has this shape. */
const SIGNATURE_CHARACTERS = 64

export function looksLegacy(token: string): boolean {
  return token.at(-SIGNATURE_CHARACTERS - 1) === '.'
}

/** Node's decoder forgives padding, stray characters and spare bits, which would give one token many spellings. */
function decode(part: string): Buffer | undefined {
  const bytes = Buffer.from(part, 'base64url')
  return bytes.toString('base64url') === part ? bytes : undefined
}

function members(bytes: Buffer): Fields {
  return (isUtf8(bytes) && parseFields(bytes.toString())) || {}
}

function isTime(value: unknown): value is number {
  return typeof value === 'number' && Number.isInteger(value) && value >= 0 && value <= MAX_SECONDS
}

/**
 * Checks all that can be checked from the token alone. `now` is in milliseconds. It does not use jose, which would make
 * an asynchronous WebCrypto call for each request and accepts encodings that are not canonical.
 */
export function verifyLegacyToken(token: string, key: KeyObject, now: number): LegacyClaims | undefined {
  if (token.length > MAX_TOKEN_BYTES) return undefined
  const parts = token.split('.')
  if (parts.length !== 3) return undefined
  const [header, payload, signature] = parts.map(decode)
  if (!header || !payload || !signature) return undefined
  const { alg, crit } = members(header)
  // RFC 7515 §4.1.11: a critical extension must be understood, and none is.
  if (alg !== 'HS384' || crit !== undefined) return undefined

  const expected = createHmac('sha384', key).update(`${parts[0]}.${parts[1]}`).digest()
  if (signature.length !== expected.length || !timingSafeEqual(signature, expected)) return undefined

  const { data, iat, exp, ...extra } = members(payload)
  if (Object.keys(extra).length > 0) return undefined
  if (typeof data !== 'string' || data === '' || [...data].length > MAX_DATA_CHARACTERS) return undefined
  if (!isTime(iat) || !isTime(exp)) return undefined
  return iat * 1000 <= now && now < exp * 1000 ? { iat, exp } : undefined
}
