import { randomBytes, timingSafeEqual } from 'node:crypto'
import { IMPORTED } from './foreign-hashes.ts'
import type { OnThread } from './hash-threads.ts'

const ARGON2_TYPES = ['argon2d', 'argon2i', 'argon2id']
const BCRYPT_DIGITS = './ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789'
const BCRYPT_BYTES = 72

function readKind(kind: string): { algorithm: string; cost(name: string): number } {
  const [algorithm = '', costs = ''] = kind.split(':')
  const values = new URLSearchParams(costs.replaceAll(',', '&'))
  return { algorithm, cost: (name) => Number(values.get(name)) }
}

/** The last digit has spare bits. Old libraries left them set, most ignore them, and ours would refuse the hash. */
function clearSpareBits(text: string, mask: number): string {
  return text.slice(0, -1) + BCRYPT_DIGITS[BCRYPT_DIGITS.indexOf(text.slice(-1)) & mask]
}

async function derive(onThread: OnThread, kind: string, salt: string, password: string): Promise<Uint8Array> {
  const { algorithm, cost } = readKind(kind)
  if (algorithm === 'scrypt') {
    // Better Auth: the salt is the hex text itself. NFKC is bounded for the same reason as our own NFC.
    const text = password.length > 4096 ? password : password.normalize('NFKC')
    const options = { N: cost('n'), r: cost('r'), p: cost('p'), maxmem: 64 * 1024 * 1024 }
    return onThread('node:crypto', 'scryptSync')(text, salt, cost('l'), options)
  }
  const bytes = Buffer.from(salt, 'base64')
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

/** Checks the password as the hash's source did. Rejects if the hash is damaged. */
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

/** Costs what a real hash of this kind costs, and matches no password. */
export function foreignDecoy(kind: string): string {
  const { algorithm, cost } = readKind(kind)
  const random = (length: number): string => {
    if (algorithm !== 'bcrypt') return randomBytes(length).toString(algorithm === 'scrypt' ? 'hex' : 'base64')
    return Array.from(randomBytes(Math.ceil((length * 4) / 3)), (byte) => BCRYPT_DIGITS[byte & 63]).join('')
  }
  return `${IMPORTED}${kind}$${random(16)}$${random(algorithm === 'bcrypt' ? 23 : cost('l'))}`
}

/** Whether a match leaves the real password open: bcrypt reads only 72 bytes, so a typo after them matches too. */
export function matchIsLoose(stored: string, password: string): boolean {
  return stored.startsWith(`${IMPORTED}bcrypt`) && Buffer.byteLength(password) >= BCRYPT_BYTES
}
