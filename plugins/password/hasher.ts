import { randomBytes } from 'node:crypto'
import { decorator, type With } from '../platform/decorator.ts'
import { Problem } from '../platform/errors.ts'
import { affordableHashes } from './container-limits.ts'
import { IMPORTED } from './foreign-hashes.ts'
import { createHashQueue } from './hash-queue.ts'
import { createHashThreads } from './hash-threads.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    passwordHasher: ReturnType<typeof createPasswordHasher>
  }
}

const NEEDS = ['settings', 'metrics'] as const

/** The argon2id parameters. They are not settings, so that nobody can weaken them for a faster login. */
export const ARGON2 = { memoryCost: 19_456, timeCost: 2, parallelism: 1, outputLen: 32 } as const
const PREFIX = `$argon2id$v=19$m=${ARGON2.memoryCost},t=${ARGON2.timeCost},p=${ARGON2.parallelism}$`

/**
 * Normalizes to Unicode NFC, so that a password matches however a keyboard encodes its accents. Text far too long to be
 * a valid password is left as it is, because NFC takes quadratic time on a run of combining marks.
 */
export function normalizePassword(password: string): string {
  return password.length > 4096 ? password : password.normalize('NFC')
}

const randomBase64 = (length: number): string => randomBytes(length).toString('base64').replace(/=+$/, '')

const foreign = (): Promise<typeof import('./foreign-verify.ts')> => import('./foreign-verify.ts')

function createPasswordHasher(app: With<typeof NEEDS>) {
  const { settings, metrics, log } = app
  const threads = settings.hashConcurrency ?? affordableHashes()
  const queue = createHashQueue(threads, settings.hashQueueLimit)
  const { onThread, close } = createHashThreads(threads)
  app.addHook('onClose', async () => close())
  const hash = onThread('@node-rs/argon2', 'hashSync')
  const verify = onThread('@node-rs/argon2', 'verifySync')
  // This decoy hash takes as long to check as a real one, and matches no password.
  const decoy = `${PREFIX}${randomBase64(16)}$${randomBase64(ARGON2.outputLen)}`

  const capacity = threads + settings.hashQueueLimit
  let admitted = 0
  metrics?.gauge('keyturn_hashes_running', 'Password hashes under way.', queue.running)
  metrics?.gauge('keyturn_hashes_waiting', 'Password hashes in the queue.', queue.waiting)
  metrics?.gauge('keyturn_hash_queue_limit', 'How many may wait.', () => settings.hashQueueLimit)

  async function verifyAny(stored: string, password: string): Promise<boolean> {
    if (stored.startsWith(IMPORTED)) return (await foreign()).verifyForeign(onThread, stored, password)
    return verify(stored, normalizePassword(password))
  }

  return {
    decoy,

    /**
     * Wraps an operation that hashes a password for callers who are not signed in. When as many are under way as the
     * hash queue can hold, further calls fail with `busy` at once, before their queries can slow down other requests.
     */
    withLoadShedding<Args extends unknown[], Result>(flow: (...args: Args) => Promise<Result>): typeof flow {
      return async (...args) => {
        if (admitted >= capacity) throw new Problem('busy')
        admitted++
        try {
          return await flow(...args)
        } finally {
          admitted--
        }
      }
    },

    /**
     * A decoy hash that takes as long to check as an imported hash of this kind. Null stands for Keyturn's own kind.
     */
    async decoyOf(kind: string | null): Promise<string> {
      return kind === null ? decoy : (await foreign()).foreignDecoy(kind)
    },

    hash(password: string): Promise<string> {
      return queue.run(() => hash(normalizePassword(password), ARGON2))
    },

    verify(stored: string, password: string): Promise<boolean> {
      return queue.run(() =>
        verifyAny(stored, password).catch((error: unknown) => {
          // A Problem means that the hashing thread failed, which must not count as a wrong password.
          if (error instanceof Problem) throw error
          // The stored hash is damaged. The decoy is checked instead, because an error or a quicker answer would show
          // that the account exists.
          log.error('A stored password hash is unreadable; its owner must reset the password.')
          return verify(decoy, password)
        }),
      )
    },

    /**
     * Whether a hash of `password`, which has just matched `stored`, may replace it. It may not if only the start of
     * the password was checked: a typo in the rest would then lock the owner out.
     */
    async mayReplace(stored: string, password: string): Promise<boolean> {
      return !stored.startsWith(IMPORTED) || !(await foreign()).mayBeTruncated(stored, password)
    },

    isCurrent(stored: string): boolean {
      return stored.startsWith(PREFIX) && stored.length === decoy.length
    },
  }
}

export default decorator('passwordHasher', NEEDS, createPasswordHasher)
