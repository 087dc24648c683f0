import { createHash, timingSafeEqual } from 'node:crypto'
import { isFields } from '../platform/json.ts'

export type Platform = 'desktop' | 'mobile'

/**
 * Digests of the panel's live tokens. Nothing else of its state is kept, since that includes its password and TOTP
 * secret.
 */
export interface Logins extends Record<Platform, Buffer[]> {
  /** When the panel's stored state expires, in milliseconds since the epoch. After that, no token is logged in. */
  expires?: number | undefined
}

export interface LoginReader {
  /** The logins as they were at some moment after the call. Rejects with a StoreFault. */
  read(): Promise<Logins>
  close?(): void
}

/** The panel's state cannot be read. The message is logged, so it must never quote that state. */
export class StoreFault extends Error {}

const MAX_ENTRIES = 64
const DESKTOP = /windows|win32|win64|wow32|wow64|macintosh|macintel|x11/
const MOBILE = /android|adr|ios|iphone|ipad|ipod|iwatch|openharmony|mobile/

/** Classifies a User-Agent exactly as the panel does, including its loose matching of substrings. */
export function platformOf(userAgent = ''): Platform {
  const agent = userAgent.toLowerCase()
  return !DESKTOP.test(agent) && MOBILE.test(agent) ? 'mobile' : 'desktop'
}

export function digestOf(token: string): Buffer {
  return createHash('sha256').update(token).digest()
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    // The parser's own message quotes its input.
    throw new StoreFault('is cut short or is not valid JSON')
  }
}

function single(token: unknown, name: string): Buffer[] {
  if (token === undefined || token === null || token === '') return []
  if (typeof token !== 'string') throw new StoreFault(`has the wrong shape: ${name} is not a string`)
  return [digestOf(token)]
}

function listed(entries: unknown, name: string): Buffer[] {
  if (!Array.isArray(entries)) return single(entries, name)
  if (entries.length > MAX_ENTRIES) throw new StoreFault(`is too large: ${name} has over ${MAX_ENTRIES} entries`)
  return entries.flatMap((entry) => {
    if (!isFields(entry)) throw new StoreFault(`has the wrong shape: an entry of ${name} is not an object`)
    return single(entry.value, `a value in ${name}`)
  })
}

/**
 * Extracts the logins from the panel's state. If any part is malformed it throws, since the rest cannot be trusted
 * either.
 */
export function loginsOf(auth: unknown): Logins {
  if (!isFields(auth)) throw new StoreFault('has the wrong shape: AUTH is not an object')
  const tokens = auth.tokens ?? {}
  if (!isFields(tokens)) throw new StoreFault('has the wrong shape: tokens is not an object')
  const primary = single(auth.token, 'token')
  return {
    desktop: [...primary, ...listed(tokens.desktop, 'tokens.desktop')],
    mobile: [...primary, ...listed(tokens.mobile, 'tokens.mobile')],
  }
}

export function holds(logins: Logins, platform: Platform, digest: Buffer): boolean {
  if (logins.expires !== undefined && Date.now() > logins.expires) return false
  // No early exit: the time taken must not tell which entry matched.
  return logins[platform].reduce((found, known) => timingSafeEqual(known, digest) || found, false)
}
