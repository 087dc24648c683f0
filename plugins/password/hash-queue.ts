import pLimit from 'p-limit'
import { Problem } from '../platform/errors.ts'

export interface HashQueue {
  /** Rejects with `busy` if the queue is full. */
  run<Result>(hash: () => Promise<Result>): Promise<Result>
  running(): number
  waiting(): number
}

/** Queues hashes for a pool of `threads` threads, and refuses more once `maxWaiting` are waiting. */
export function createHashQueue(threads: number, maxWaiting: number): HashQueue {
  // Each thread is sent its next hash while it works on one, so that it is not idle while the event loop is busy.
  const limit = pLimit(threads * 2)
  const size = (): number => limit.activeCount + limit.pendingCount

  return {
    run: (hash) => (size() < threads + maxWaiting ? limit(hash) : Promise.reject(new Problem('busy'))),
    running: () => Math.min(size(), threads),
    waiting: () => Math.max(size() - threads, 0),
  }
}
