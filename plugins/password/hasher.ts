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

/** argon2id. Not settings, so that nobody can trade the protection away for a faster login. */
export const ARGON2 = { memoryCost: 19_456, timeCost: 2, parallelism: 1, outputLen: 32 } as const
const PREFIX = `$argon2id$v=19$m=${ARGON2.memoryCost},t=${ARGON2.timeCost},p=${ARGON2.parallelism}$`

/** NFC takes quadratic time on a run of combining marks. Text this long is no valid password in any form. */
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
  // Costs what a real hash costs, and matches no password.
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

    /** Wraps a flow that strangers can make hash. A flood is then refused before its queries crowd out other requests. */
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

    /** A dummy with the cost of an imported kind of hash, or for null, of our own. */
    async decoyOf(kind: string | null): Promise<string> {
      return kind === null ? decoy : (await foreign()).foreignDecoy(kind)
    },

    hash(password: string): Promise<string> {
      return queue.run(() => hash(normalizePassword(password), ARGON2))
    },

    verify(stored: string, password: string): Promise<boolean> {
      return queue.run(() =>
        verifyAny(stored, password).catch((error: unknown) => {
          // That says nothing about the password, and must not count as a wrong one.
          if (error instanceof Problem) throw error
          // Any other answer, or a quicker one, would show that the account exists.
          log.error('A stored password hash is unreadable; its owner must reset the password.')
          return verify(decoy, password)
        }),
      )
    },

    /** After a match: whether a new hash of what was typed is sure to admit the owner's real password. */
    async mayReplace(stored: string, password: string): Promise<boolean> {
      return !stored.startsWith(IMPORTED) || !(await foreign()).matchIsLoose(stored, password)
    },

    isCurrent(stored: string): boolean {
      return stored.startsWith(PREFIX) && stored.length === decoy.length
    },
  }
}

export default decorator('passwordHasher', NEEDS, createPasswordHasher)
