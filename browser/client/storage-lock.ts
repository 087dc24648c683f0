import type { LockedStore } from './cross-origin-lock.ts'
import { createLock, enqueue, type Work } from './lock.ts'
import { type ClientStorage, createStore, type Saved } from './store.ts'

/**
 * The lock for clients that keep the refresh token in `storage`. Two storage objects may be backed by the same store or
 * belong to two different users, and only their contents tell which. So the lock is chosen by the stored session id.
 */
export function createStorageLock(name: string, storage: ClientStorage): LockedStore {
  const store = createStore(name, storage)
  /** The record as it was when the lock was taken. */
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
