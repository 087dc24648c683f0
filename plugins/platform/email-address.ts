import { isIPv4 } from 'node:net'
import { domainToASCII, domainToUnicode } from 'node:url'
import { badField } from './errors.ts'

/** RFC 5321 §4.5.3.1.3: 256 octets, less the angle brackets. */
const MAX_BYTES = 254
/**
 * Anything but white space and what has a meaning in a mail header, so one address can never name two recipients.
 * The mailer quotes a doubled or final dot, but cannot send to a leading one.
 */
const LOCAL_PART = /^(?!\.)[^\s@<>()[\]\\,;:"]+$/
/** Checked before conversion too: the URL parser would decode `%41`, and stop at `/`, `?` or `#`. */
const TYPED_DOMAIN = /^[\w.\-\P{ASCII}]+$/u
/** A domain as in RFC 5321 §4.1.2, plus the underscore, which some company networks use. */
const ASCII_DOMAIN = /^[\w-]{1,63}(\.[\w-]{1,63})*$/
const OUTER_HYPHEN = /(^|\.)-|-(\.|$)/
/**
 * Invisible characters that come along when an address is pasted: zero-width spaces, direction marks, soft hyphens and
 * the BOM. A joiner inside a Persian or Indic word is not matched: it is part of the spelling, and dropping it would
 * name another mailbox.
 */
const PASTED_MARK = /(?!(?<=[\p{Lo}\p{Mn}])\p{Join_Control}\p{Lo})(?=\p{Default_Ignorable_Code_Point})\p{Cf}/gu

function asciiDomain(typed: string): string | undefined {
  const domain = TYPED_DOMAIN.test(typed) ? domainToASCII(typed) : ''
  if (!ASCII_DOMAIN.test(domain) || OUTER_HYPHEN.test(domainToUnicode(domain))) return undefined
  // The URL parser reads a number as an IP address, and would turn `163` into `0.0.0.163`.
  return isIPv4(domain) && domain !== typed ? undefined : domain
}

/** The one spelling of an address that is stored, compared and counted. Dots and `+tags` stay. */
export function normalizeEmail(input: string, field = 'email'): string {
  if (input.length > MAX_BYTES * 4) throw badField('invalid_email', field, `is longer than ${MAX_BYTES} bytes`)
  // Lower-casing can undo a normal form, so the second pass is what makes the function idempotent.
  const text = input.replace(PASTED_MARK, '').trim().normalize('NFKC').toLowerCase().normalize('NFKC')
  if (/[\p{Cc}\p{Cf}\p{Cs}]/u.test(text)) throw badField('invalid_email', field, 'must not contain control characters')

  const at = text.lastIndexOf('@')
  const local = text.slice(0, Math.max(at, 0))
  const domain = asciiDomain(text.slice(at + 1))
  if (!LOCAL_PART.test(local) || !domain) {
    throw badField('invalid_email', field, 'must be an address such as name@example.com')
  }
  const email = `${local}@${domain}`
  if (Buffer.byteLength(email) > MAX_BYTES) throw badField('invalid_email', field, `is longer than ${MAX_BYTES} bytes`)
  return email
}

/** A stored address as people write it, with its domain in Unicode. */
export function displayEmail(email: string): string {
  return email.replace(/[^@]*$/, (domain) => domainToUnicode(domain) || domain)
}
