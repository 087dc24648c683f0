import { createCipheriv, randomBytes, timingSafeEqual } from 'node:crypto'
import { IMPORTED } from './foreign-hashes.ts'
import type { OnThread } from './hash-threads.ts'

const ARGON2_TYPES = ['argon2d', 'argon2i', 'argon2id']
const BCRYPT_DIGITS = './ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789'
const BCRYPT_BYTES = 72
const SCRYPT_MEMORY = 64 * 1024 * 1024

function readKind(kind: string): { algorithm: string; cost(name: string): number } {
  const [algorithm = '', costs = ''] = kind.split(':')
  const values = new URLSearchParams(costs.replaceAll(',', '&'))
  return { algorithm, cost: (name) => Number(values.get(name)) }
}

/**
 * The last character of a bcrypt salt or key has unused bits, which some old libraries left set. Most libraries ignore
 * them, but @node-rs/bcrypt would refuse the hash.
 */
function clearSpareBits(text: string, mask: number): string {
  return text.slice(0, -1) + BCRYPT_DIGITS[BCRYPT_DIGITS.indexOf(text.slice(-1)) & mask]
}

async function derive(onThread: OnThread, kind: string, salt: string, password: string): Promise<Uint8Array> {
  const { algorithm, cost } = readKind(kind)
  if (algorithm === 'scrypt') {
    // Better Auth uses the salt's hex text without decoding it, and normalizes the password to NFKC. Very long text is
    // left as it is, because normalizing it can take quadratic time.
    const text = password.length > 4096 ? password : password.normalize('NFKC')
    const options = { N: cost('n'), r: cost('r'), p: cost('p'), maxmem: SCRYPT_MEMORY }
    return onThread('node:crypto', 'scryptSync')(text, salt, cost('l'), options)
  }
  const bytes = Buffer.from(salt, 'base64')
  if (algorithm === 'fbscrypt') {
    const options = { N: 2 ** cost('n'), r: cost('r'), p: cost('p'), maxmem: SCRYPT_MEMORY }
    const key = await onThread('node:crypto', 'scryptSync')(password, bytes, 32, options)
    return createCipheriv('aes-256-ctr', key, Buffer.alloc(16)).update(Buffer.alloc(cost('l')))
  }
  if (algorithm.startsWith('pbkdf2-'))
    return onThread('node:crypto', 'pbkdf2Sync')(
      password,
      bytes,
      cost('i'),
      cost('l'),
      algorithm.slice('pbkdf2-'.length),
    )
  if (!ARGON2_TYPES.includes(algorithm)) throw new Error('unknown kind of hash')
  return onThread('@node-rs/argon2', 'hashRawSync')(password, {
    algorithm: ARGON2_TYPES.indexOf(algorithm),
    version: cost('v') === 16 ? 0 : 1,
    memoryCost: cost('m'),
    timeCost: cost('t'),
    parallelism: cost('p'),
    outputLen: cost('l'),
    salt: bytes,
  })
}

/** Checks a password in the way of the system that made the hash. Rejects if the hash is damaged. */
export async function verifyForeign(onThread: OnThread, stored: string, password: string): Promise<boolean> {
  const [kind = '', salt = '', key = ''] = stored.slice(IMPORTED.length).split('$')
  const { algorithm, cost } = readKind(kind)
  if (!key) throw new Error('the hash has no key')
  if (algorithm !== 'bcrypt')
    return timingSafeEqual(
      await derive(onThread, kind, salt, password),
      Buffer.from(key, algorithm === 'scrypt' ? 'hex' : 'base64'),
    )
  const hash = `$2b$${String(cost('c')).padStart(2, '0')}$${clearSpareBits(salt, 0x30)}${clearSpareBits(key, 0x3c)}`
  return onThread('@node-rs/bcrypt', 'verifySync')(Buffer.from(password).subarray(0, BCRYPT_BYTES), hash)
}

/** Makes a decoy hash, which takes as long to check as a real hash of this kind and matches no password. */
export function foreignDecoy(kind: string): string {
  const { algorithm, cost } = readKind(kind)
  const random = (length: number): string => {
    if (algorithm !== 'bcrypt') return randomBytes(length).toString(algorithm === 'scrypt' ? 'hex' : 'base64')
    return Array.from(randomBytes(Math.ceil((length * 4) / 3)), (byte) => BCRYPT_DIGITS[byte & 63]).join('')
  }
  return `${IMPORTED}${kind}$${random(16)}$${random(algorithm === 'bcrypt' ? 23 : cost('l'))}`
}

/**
 * Whether the check may have ignored the end of the password. bcrypt reads only the first 72 bytes, so a password with
 * a typo after them matches too.
 */
export function mayBeTruncated(stored: string, password: string): boolean {
  return stored.startsWith(`${IMPORTED}bcrypt`) && Buffer.byteLength(password) >= BCRYPT_BYTES
}
