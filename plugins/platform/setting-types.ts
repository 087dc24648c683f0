import ipaddr from 'ipaddr.js'

/** Parses the text of a setting. An error's message continues the setting's name, as in "PORT must be …". */
export type Parser<Value> = (text: string) => Value

/** One step of a lockout ladder: after this many failures, the lockout lasts this many seconds. */
export interface LockoutStep {
  failures: number
  seconds: number
}

export type AddressRange = [ipaddr.IPv4 | ipaddr.IPv6, number]

const SECONDS = { s: 1, m: 60, h: 3600, d: 86_400 }
const MAX_DURATION = 3650 * SECONDS.d

function expect(holds: unknown, complaint: string): asserts holds {
  if (!holds) throw new Error(complaint)
}

export function isLoopback(host: string): boolean {
  const name = host.toLowerCase().replace(/^\[|\]$/g, '')
  if (ipaddr.isValid(name)) return ipaddr.process(name).range() === 'loopback'
  return name === 'localhost' || name.endsWith('.localhost')
}

export function line(text: string): string {
  expect(!/\p{Cc}/u.test(text), 'must not contain control characters')
  return text.trim()
}

export function secret(text: string): string {
  expect(text.length >= 32, 'must have at least 32 characters; `keyturn secrets` prints good ones')
  return text
}

export function flag(text: string): boolean {
  const word = text.trim().toLowerCase()
  const on = ['true', '1', 'yes', 'on'].includes(word)
  expect(on || ['false', '0', 'no', 'off'].includes(word), 'must be true or false')
  return on
}

export function integer(min: number, max: number): Parser<number> {
  return (text) => {
    const value = Number(text)
    expect(/^\s*\d+\s*$/.test(text) && value >= min && value <= max, `must be a whole number from ${min} to ${max}`)
    return value
  }
}

export function choice<const Word extends string>(...words: Word[]): Parser<Word> {
  return (text) => {
    const word = words.find((candidate) => candidate === text.trim().toLowerCase())
    expect(word, `must be one of ${words.join(', ')}`)
    return word
  }
}

/** In seconds. */
export function duration(text: string): number {
  const [, amount, unit] = /^(\d+) *([smhd])?$/.exec(text.trim().toLowerCase()) ?? []
  const seconds = Number(amount) * SECONDS[(unit ?? 's') as keyof typeof SECONDS]
  expect(
    seconds > 0 && seconds <= MAX_DURATION,
    'must be a duration such as 90s, 15m, 48h or 14d, of ten years at most',
  )
  return seconds
}

export function list<Item>(item: Parser<Item>): Parser<Item[]> {
  return (text) =>
    text
      .split(/[\s,]+/)
      .filter(Boolean)
      .map(item)
}

export function ladder(text: string): LockoutStep[] {
  const steps = list((part) => {
    const [, failures, seconds] = /^([1-9]\d{0,8}):([1-9]\d{0,8})$/.exec(part) ?? []
    expect(failures, 'must list steps as failures:seconds, such as 5:30,8:300')
    return { failures: Number(failures), seconds: Number(seconds) }
  })(text.replace(/\s*:\s*/g, ':'))
  const rising = steps.every((step, index) => {
    const previous = steps[index - 1]
    return !previous || (step.failures > previous.failures && step.seconds >= previous.seconds)
  })
  expect(steps.length > 0 && rising, 'must have steps that rise in both failures and seconds')
  return steps
}

/** A URL that may hold a password, so the error never quotes it. */
export function url(...schemes: string[]): Parser<string> {
  return (text) => {
    const value = text.trim()
    const prefixes = schemes.map((scheme) => `${scheme}://`)
    expect(
      prefixes.some((prefix) => value.toLowerCase().startsWith(prefix)),
      `must be a URL that starts with ${prefixes.join(' or ')}`,
    )
    expect(
      URL.canParse(value),
      'is not a valid URL. Check the host and port; in a password, write # / ? as %23 %2F %3F',
    )
    return value
  }
}

/** As in libpq, it may list several hosts or none, which `URL` refuses. */
export function postgresUrl(text: string): string {
  const value = text.trim()
  const [, start = '', hosts = '', rest = ''] = /^(\w+:\/\/(?:[^/?]*@)?)([^/?]*)(.*)$/s.exec(value) ?? []
  for (const host of hosts.split(',')) url('postgres', 'postgresql')(start + (host || 'localhost') + rest)
  return value
}

function webUrl(text: string): URL {
  const parsed = new URL(url('https', 'http')(text))
  expect(
    parsed.protocol === 'https:' || isLoopback(parsed.hostname),
    'must use https unless its host is a loopback name',
  )
  expect(!parsed.username && !parsed.password && !parsed.hash, 'must not have credentials or a fragment')
  return parsed
}

export function baseUrl(text: string): string {
  const { origin, pathname, search } = webUrl(text)
  expect(!search, 'must not have a query')
  return origin + pathname.replace(/\/+$/, '')
}

export function imageUrl(text: string): string {
  return webUrl(text).href
}

/** As `#rrggbb`. The `#` may be left out, since it starts a comment in most files of settings. */
export function colour(text: string): string {
  const [, digits] = /^#?([\da-f]{3}|[\da-f]{6})$/.exec(text.trim().toLowerCase()) ?? []
  expect(digits, 'must be a hex colour such as #4f46e5')
  return `#${digits.length === 3 ? digits.replace(/./g, '$&$&') : digits}`
}

/** In its usual spelling, so `pt_br` becomes `pt-BR`. */
export function languageTag(text: string): string {
  const tag = text.trim().replaceAll('_', '-')
  expect(/^[a-z]{2,3}(-[a-z]{4})?(-([a-z]{2}|\d{3}))?$/i.test(tag), 'must be a language tag such as de or pt-BR')
  // The first use of Intl loads its data, which a start with the default language should not wait for.
  return tag === 'en' ? tag : new Intl.Locale(tag).baseName
}

/** False for the origin of a packaged app or a browser extension, which never gets the cookie. */
export function isWebOrigin(origin: string): boolean {
  return /^https?:/i.test(origin)
}

/** Schemes that do not identify a single app, and misspellings of https. */
const NO_APP_SCHEME = /^(about|blob|data|file|filesystem|ftp|javascript|vbscript|view-source|wss?|h+t+p*s*)$/

export function origin(text: string): string {
  const exact =
    'must list exact origins such as https://app.example.com or capacitor://localhost, with no path or wildcard'
  expect(!text.includes('*'), exact)
  if (isWebOrigin(text)) {
    const parsed = webUrl(text)
    expect(parsed.href === `${parsed.origin}/`, exact)
    return parsed.origin
  }
  // `URL` gives every other scheme the origin "null", although browsers send these as they are written.
  const [, app, scheme = ''] = /^(([a-z][a-z\d+.-]*):\/\/[\w.-]+(?::\d+)?)\/?$/.exec(text.toLowerCase()) ?? []
  expect(app && !NO_APP_SCHEME.test(scheme), exact)
  return app
}

export function addressRange(text: string): AddressRange {
  const [address = '', bits] = text.split('/')
  const wellFormed = ipaddr.IPv4.isValidFourPartDecimal(address) || ipaddr.IPv6.isValid(address)
  expect(
    wellFormed && (bits === undefined || ipaddr.isValidCIDR(text)),
    `must list addresses or CIDRs; "${text}" is neither`,
  )
  if (bits !== undefined) return ipaddr.parseCIDR(text)
  const single = ipaddr.process(address)
  return [single, single.kind() === 'ipv4' ? 32 : 128]
}

export function sender(text: string): string {
  const value = line(text)
  expect(
    /^(?:[^<>]*<[^\s<>@]+@[^\s<>@]+>|[^\s<>@]+@[^\s<>@]+)$/.test(value),
    'must be an address, or a name followed by <address>',
  )
  return value
}
