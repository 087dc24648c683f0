import { stopwatch } from './clock.ts'
import { networkError, storageError } from './error.ts'

/** The holder of the lock gives up after this many milliseconds. One that keeps it for longer must be a frozen tab. */
const HOLD = 10_000
const PATIENCE = HOLD + 2_000

export interface Lease {
  /** Aborts when time is up or the lock is taken away. An aborted request can no longer set a cookie. */
  signal: AbortSignal
  /** Throws once the lease is over. Call it right before each send and write: any `await` may have been a long sleep. */
  check(): void
}

export type Work<T> = (lease: Lease) => Promise<T>
export type Exclusive = <T>(work: Work<T>) => Promise<T>

export async function hold<T>(work: Work<T>, controller = new AbortController()): Promise<T> {
  const { signal } = controller
  const age = stopwatch()
  const timer = setTimeout(() => controller.abort(), HOLD)
  try {
    return await work({
      signal,
      check() {
        if (signal.aborted || age() > HOLD) throw networkError()
      },
    })
  } finally {
    clearTimeout(timer)
  }
}

async function acrossTabs<T>(locks: LockManager, name: string, work: Work<T>): Promise<T> {
  let suspect: string | undefined
  for (;;) {
    const { held } = await locks.query().catch((error: unknown) => Promise.reject(storageError(error)))
    const holder = held?.find((lock) => lock.name === name)?.clientId
    // Steal the lock only if one tab has held it throughout a whole wait. A long queue that moves is no reason to.
    const options = holder && holder === suspect ? { steal: true } : { signal: AbortSignal.timeout(PATIENCE) }
    suspect = holder
    const controller = new AbortController()
    let result: Promise<T> | undefined
    await locks
      .request(name, options, () => {
        if (controller.signal.aborted) return
        result = hold(work, controller)
        return result
      })
      .catch((error: Error) => {
        controller.abort()
        if (!result && !/Abort|Timeout/.test(error.name)) throw storageError(error)
      })
    if (result) return result
  }
}

const queues = new Map<unknown, Promise<unknown>>()

/** Runs the calls that share `owner` one at a time, in the order in which they were made. */
export function enqueue<T>(owner: unknown, run: () => Promise<T>): Promise<T> {
  const result: Promise<T> = (queues.get(owner) ?? Promise.resolve())
    .then(run, run)
    .finally(() => queues.get(owner) === result && queues.delete(owner))
  queues.set(owner, result)
  return result
}

/** Runs work one at a time among the clients that share `owner`, and in a browser one tab at a time. */
export function createLock(name: string, owner: unknown): Exclusive {
  // Newer versions of Node have Web Locks too, but there one name may stand for many people's sessions.
  const locks = globalThis.location && globalThis.navigator?.locks
  return (work) => enqueue(owner, () => (locks ? acrossTabs(locks, name, work) : hold(work)))
}
