/** A hash made by another system, as it is stored. */
export interface ForeignHash {
  /**
   * `imported:KIND$SALT$KEY`. The prefix tells an imported argon2 hash from Keyturn's own, because only Keyturn's was
   * made from the password in Unicode normal form (NFC).
   */
  passwordHash: string
  /** Algorithm and cost, such as `pbkdf2-sha256:i=27500,l=32`. Hashes of one kind take equally long to check. */
  hashKind: string
}

/** `problem` says why a hash cannot be imported. It completes "the password hash …", and never quotes the hash. */
export type ParsedHash = ForeignHash | { problem: string }

/** The salt and the derived key are in base64, with or without padding. */
interface Salted {
  salt: string
  key: string
}

export interface Pbkdf2Parts extends Salted {
  /** `sha1`, `sha256` or `sha512`. */
  digest: string
  iterations: number
}

export interface Argon2Parts extends Salted {
  /** `id`, `i` or `d`, with or without `argon2` in front. */
  type: string
  /** 19 or 16, or as Keycloak writes them: `1.3` or `1.0`. */
  version: number | string
  /** In KiB. */
  memory: number
  iterations: number
  parallelism: number
}

export const IMPORTED = 'imported:'
const BETTER_AUTH_KIND = 'scrypt:n=16384,r=16,p=1,l=64'

// Anyone can make the server check a stored hash by trying to log in, so its cost is limited. Each limit below allows a
// few seconds on one core, which is well above what real systems use.
const DIGESTS = new Map([
  ['sha1', { bytes: 20, rounds: 12_000_000 }],
  ['sha256', { bytes: 32, rounds: 10_000_000 }],
  ['sha512', { bytes: 64, rounds: 5_000_000 }],
])
const MAX_ARGON2 = { memory: 256 * 1024, work: 4 * 1024 * 1024, iterations: 1024, parallelism: 64 }
const MAX_BCRYPT_COST = 15
/** `n` is a power of two's exponent. Firebase itself goes up to n = 14 and r = 8, with p = 1. */
const MAX_FIREBASE = { n: 15, r: 8, p: 16 }
/** A much shorter key would match wrong passwords too. */
const MIN_KEY_BYTES = 16
const MAX_BYTES = 512

const ARGON2_TYPE = /^(?:argon2)?(id|i|d)$/
const ARGON2_VERSIONS = new Map(Object.entries({ 19: 19, 16: 16, '1.3': 19, '1.0': 16 }))
const BASE64 = /^[\w+/-]*={0,2}$/
const ARGON2 = /^\$argon2(id|i|d)\$(?:v=(\d+)\$)?([mtp]=\d+,[mtp]=\d+,[mtp]=\d+)\$([^$]*)\$([^$]*)$/
const PBKDF2 = /^\$pbkdf2(?:-(sha\d+))?\$(?:i=)?(\d+)(?:,l=(\d+))?\$([^$]*)\$([^$]*)$/
const BCRYPT = /^\$2[aby]\$(\d\d)\$([./A-Za-z0-9]{22})([./A-Za-z0-9]{31})$/
const DJANGO_PBKDF2 = /^pbkdf2_(sha\d+)\$(\d+)\$([^$]*)\$([^$]*)$/
/** Django puts the name of its hasher in front of these two. */
const DJANGO_PREFIX = /^(argon2(?=\$argon2)|bcrypt\$(?=\$2))/
const FIREBASE = /^\$fbscrypt\$v=1,n=(\d+),r=(\d+),p=(\d+)(?:,ss=([^,$]*))?(?:,sk=([^$]*))?\$([^$]*)\$([^$]*)$/
const BETTER_AUTH = /^([0-9a-f]{32}):([0-9a-f]{128})$/i

const isCount = (value: number): boolean => Number.isInteger(value) && value > 0
const tooCostly = (kind: string): ParsedHash => ({ problem: `is too costly to check at every login (${kind})` })

function stored(hashKind: string, salt: string, key: string): ForeignHash {
  return { passwordHash: `${IMPORTED}${hashKind}$${salt}$${key}`, hashKind }
}

/** How many bytes the text holds, without decoding it; -1 if it is not base64. */
function sizeOf(text: string): number {
  if (typeof text !== 'string' || !BASE64.test(text)) return -1
  const padding = text.indexOf('=')
  const digits = padding < 0 ? text.length : padding
  return digits % 4 === 1 ? -1 : Math.floor((digits * 3) / 4)
}

function sizeProblem(salt: number, key: number, minSalt: number): string | undefined {
  if (salt < 0 || key < 0) return 'has a salt or key that is not base64'
  if (key < MIN_KEY_BYTES) return `has a key of ${key} bytes; under ${MIN_KEY_BYTES} is too short to trust`
  if (salt < minSalt) return `has a salt of ${salt} bytes, which is too short`
  return Math.max(salt, key) > MAX_BYTES ? `has a salt or key of over ${MAX_BYTES} bytes` : undefined
}

export function pbkdf2Hash({ digest, iterations, salt, key }: Pbkdf2Parts): ParsedHash {
  const limits = DIGESTS.get(digest)
  if (!limits) return { problem: 'is PBKDF2 with a digest other than SHA-1, SHA-256 or SHA-512' }
  if (!isCount(iterations)) return { problem: 'has no valid number of iterations' }
  const length = sizeOf(key)
  const problem = sizeProblem(sizeOf(salt), length, 1)
  if (problem) return { problem }
  const kind = `pbkdf2-${digest}:i=${iterations},l=${length}`
  // Each digest-sized block of the key runs all the iterations again.
  return iterations * Math.ceil(length / limits.bytes) > limits.rounds ? tooCostly(kind) : stored(kind, salt, key)
}

export function argon2Hash({ type, version, memory, iterations, parallelism, salt, key }: Argon2Parts): ParsedHash {
  const variant = ARGON2_TYPE.exec(type)?.[1]
  const revision = ARGON2_VERSIONS.get(String(version))
  if (!variant || !revision) return { problem: 'is argon2 of an unknown type or version' }
  if (!isCount(memory) || !isCount(iterations) || !isCount(parallelism) || memory < 8 * parallelism)
    return { problem: 'has no valid memory, iterations and parallelism' }
  const length = sizeOf(key)
  const problem = sizeProblem(sizeOf(salt), length, 8)
  if (problem) return { problem }
  const kind = `argon2${variant}:v=${revision},m=${memory},t=${iterations},p=${parallelism},l=${length}`
  const costly =
    memory > MAX_ARGON2.memory ||
    memory * iterations > MAX_ARGON2.work ||
    iterations > MAX_ARGON2.iterations ||
    parallelism > MAX_ARGON2.parallelism
  return costly ? tooCostly(kind) : stored(kind, salt, key)
}

/**
 * Firebase's hash is its project's signer key, encrypted by AES-256-CTR under scrypt of the password. The two are stored
 * XORed, which leaves the cipher's key stream: that is enough to check a password, and the signer key is not kept.
 */
function firebaseHash([, n, r, p, separator = '', signerKey = '', salt = '', key = '']: RegExpExecArray): ParsedHash {
  const costs = { n: Number(n), r: Number(r), p: Number(p) }
  if (!Object.values(costs).every(isCount)) return { problem: "is Firebase's scrypt without valid costs" }
  const length = sizeOf(key)
  const problem = sizeProblem(sizeOf(salt), length, 1) ?? sizeProblem(sizeOf(separator), length, 0)
  if (problem) return { problem }
  if (sizeOf(signerKey) !== length) return { problem: "is Firebase's scrypt without a signer key of its own length" }
  const kind = `fbscrypt:n=${costs.n},r=${costs.r},p=${costs.p},l=${length}`
  if (costs.n > MAX_FIREBASE.n || costs.r > MAX_FIREBASE.r || costs.p > MAX_FIREBASE.p) return tooCostly(kind)
  const bytes = (text: string): Buffer => Buffer.from(text, 'base64')
  const signer = bytes(signerKey)
  const stream = Buffer.from(bytes(key).map((byte, index) => byte ^ signer.readUInt8(index)))
  return stored(kind, Buffer.concat([bytes(salt), bytes(separator)]).toString('base64'), stream.toString('base64'))
}

/**
 * Parses a hash that is written as one string: argon2 or PBKDF2 in PHC format, bcrypt, Django's forms of these three,
 * Better Auth's `SALT:KEY`, or Firebase's scrypt as Supabase stores it.
 */
export function readForeignHash(written: string): ParsedHash {
  const text = written.replace(DJANGO_PREFIX, '')
  let match = BCRYPT.exec(text)
  if (match) {
    const [, digits, salt = '', key = ''] = match
    const cost = Number(digits)
    if (cost < 4) return { problem: 'is bcrypt with a cost under 4' }
    return cost > MAX_BCRYPT_COST ? tooCostly(`bcrypt:c=${cost}`) : stored(`bcrypt:c=${cost}`, salt, key)
  }
  match = ARGON2.exec(text)
  if (match) {
    // Hashes of argon2 version 16 have no `v=` field, and libraries write `m`, `t` and `p` in different orders.
    const [, type = '', version = '16', costs = '', salt = '', key = ''] = match
    const cost = (name: string): number => Number.parseInt(costs.slice(costs.indexOf(name) + 2), 10)
    return argon2Hash({ type, version, memory: cost('m'), iterations: cost('t'), parallelism: cost('p'), salt, key })
  }
  match = BETTER_AUTH.exec(text)
  if (match) return stored(BETTER_AUTH_KIND, match[1] ?? '', match[2] ?? '')
  match = PBKDF2.exec(text)
  if (match) {
    // Python's passlib writes `.` where base64 has `+`.
    const [, digest = 'sha1', rounds, length, salt = '', dotted = ''] = match
    const key = dotted.replaceAll('.', '+')
    if (length && Number(length) !== sizeOf(key)) return { problem: 'has a key that is not of its stated length' }
    return pbkdf2Hash({ digest, iterations: Number(rounds), salt: salt.replaceAll('.', '+'), key })
  }
  match = DJANGO_PBKDF2.exec(text)
  if (match) {
    // Django uses the salt's text without decoding it.
    const [, digest = '', rounds, salt = '', key = ''] = match
    return pbkdf2Hash({ digest, iterations: Number(rounds), salt: Buffer.from(salt).toString('base64'), key })
  }
  match = FIREBASE.exec(text)
  if (match) return firebaseHash(match)
  return { problem: 'is malformed, or is not argon2, bcrypt, PBKDF2, or the scrypt of Better Auth or Firebase' }
}
