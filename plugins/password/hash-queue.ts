import pLimit from 'p-limit'
import { Problem } from '../platform/errors.ts'

const GROUP = 6
const LONGEST_HOLD_MS = 50

export interface HashQueue {
  /** Rejects with `busy` if the queue is full. */
  run<Result>(hash: () => Promise<Result>): Promise<Result>
  running(): number
  waiting(): number
}

/** The bounded queue in front of `threads` hashing threads. */
export function createHashQueue(threads: number, maxWaiting: number): HashQueue {
  // Each thread holds its next hash already, so it does not stand idle while the event loop is busy.
  const limit = pLimit(threads * 2)
  const size = (): number => limit.activeCount + limit.pendingCount
  const held: (() => void)[] = []
  let timer: NodeJS.Timeout | undefined

  function release(): void {
    clearTimeout(timer)
    for (const go of held.splice(0)) go()
  }

  /**
   * A hash empties the processor's caches, so the queries after it cost a third less when several requests make them
   * together. Results are held for that only while hashes queue, when a request waits longer than this in any case.
   */
  function together(): Promise<void> {
    return new Promise((go) => {
      if (held.push(go) === GROUP || limit.pendingCount === 0) release()
      else if (held.length === 1) timer = setTimeout(release, LONGEST_HOLD_MS)
    })
  }

  return {
    run: (hash) =>
      size() < threads + maxWaiting ? limit(hash).finally(together) : Promise.reject(new Problem('busy')),
    running: () => Math.min(size(), threads),
    waiting: () => Math.max(size() - threads, 0),
  }
}
