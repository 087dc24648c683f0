import { createHash, randomInt } from 'node:crypto'
import { because } from '../platform/errors.ts'

export interface TotpKey {
  secret: Buffer
  algorithm: 'SHA1' | 'SHA256' | 'SHA512'
  digits: number
  period: number
}

export interface TypedCode {
  kind: 'totp' | 'recovery'
  text: string
}

/** Crockford's base 32, which has no letter that can be misread as a digit. */
const ALPHABET = '0123456789abcdefghjkmnpqrstvwxyz'
const RECOVERY_LENGTH = 24
const RECOVERY_CODES = 10

/** Takes a code as people type it: with spaces or dashes, in any case or width. */
export function readCode(input: string): TypedCode {
  const text = input
    .slice(0, 128)
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s\p{Pd}]/gu, '')
  if (/^\d{6,8}$/.test(text)) return { kind: 'totp', text }
  if (text.length === RECOVERY_LENGTH) return { kind: 'recovery', text: text.replace(/o/g, '0').replace(/[il]/g, '1') }
  throw because('invalid_code', 'malformed', { field: 'code' })
}

export function newRecoveryCodes(): string[] {
  const one = (): string => Array.from({ length: RECOVERY_LENGTH }, () => ALPHABET[randomInt(32)]).join('')
  return Array.from({ length: RECOVERY_CODES }, () => one().replace(/.{4}(?!$)/g, '$&-'))
}

export function recoveryCodeHash(subjectId: string, code: string): Buffer {
  return createHash('sha256')
    .update(`${subjectId}\0${readCode(code).text}`)
    .digest()
}

/** RFC 6238. The library loads on first use. */
export async function loadTotp() {
  const { Secret, TOTP } = await import('otpauth')
  const options = (key: TotpKey) => ({ ...key, secret: Secret.fromHex(key.secret.toString('hex')) })

  return {
    /** The time step whose code this is, if it is the present one or a neighbour. */
    stepOf(key: TotpKey, token: string, timestamp = Date.now()): number | undefined {
      const delta = TOTP.validate({ ...options(key), token, timestamp, window: 1 })
      return delta === null ? undefined : Math.floor(timestamp / 1000 / key.period) + delta
    },

    /** What an authenticator app needs. */
    describe(key: TotpKey, issuer: string, label: string): { secret: string; uri: string } {
      // In the URI, a colon separates the issuer from the label.
      const generator = new TOTP({ ...options(key), issuer: issuer.replaceAll(':', ''), label })
      return { secret: generator.secret.base32, uri: generator.toString() }
    },
  }
}
