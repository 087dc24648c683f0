import type { LockedStore } from './cross-origin-lock.ts'
import { createLock, enqueue, type Work } from './lock.ts'
import { type ClientStorage, createStore, type Saved } from './store.ts'

/**
 * Turns for the body transport. Two storage objects may lead to one store, or to two people's. Only what they hold
 * tells which, so the lock is that of the stored session.
 */
export function createStorageLock(name: string, storage: ClientStorage): LockedStore {
  const store = createStore(name, storage)
  /** The record as the current turn found it. */
  let found: Saved

  async function take<T>(work: Work<T>): Promise<T> {
    const { sid } = await store.read()
    const exclusive = createLock(name, sid ?? {})
    const done = await exclusive(async (lease) => {
      found = await store.read()
      return found.sid === sid && { result: await work(lease) }
    })
    // If the session changed during the wait, this was the wrong lock.
    return done ? done.result : take(work)
  }

  return {
    exclusive: (work) => enqueue(storage, () => take(work)),
    read: async () => found,
    async write(saved) {
      // An empty store has no lock, so clearing it could erase another client's login.
      if (saved || found.sid) await store.write(saved)
    },
  }
}
