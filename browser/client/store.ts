import { storageError } from './error.ts'

/** Somewhere private and durable, such as a keychain. `set` must not resolve before the value is safe. */
export interface ClientStorage {
  get(key: string): Promise<string | null | undefined> | string | null | undefined
  set(key: string, value: string): unknown
  remove(key: string): unknown
}

/** The stored session. It is one record, so that a crash cannot separate a refresh token from its retry key. */
export interface Saved {
  /** Tells other tabs which session is current. */
  sid?: string
  /** A checksum of the user's details. It tells other tabs that these have changed, without storing them. */
  checksum?: number
  /** Only with the body transport. */
  refreshToken?: string
  retryKey?: string
  /**
   * When a refresh with `retryKey` was last found unfinished. Its response may still arrive, so the key is kept for a
   * while.
   */
  doubtAt?: number
  /** A refresh was sent, and its sender has not seen it succeed. */
  pending?: boolean
  /**
   * The record was written while the cross-origin frame was unavailable, so it has yet to be merged into the one on the
   * server's origin.
   */
  alone?: true
}

export interface Store<Value = Saved> {
  read(): Promise<Value>
  write(saved?: Value): Promise<void>
}

function transact(act: (store: IDBObjectStore) => IDBRequest): Promise<string | undefined> {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open('keyturn')
    opening.onupgradeneeded = () => opening.result.createObjectStore('state')
    opening.onerror = () => reject(opening.error)
    opening.onsuccess = () => {
      try {
        const transaction = opening.result.transaction('state', 'readwrite', { durability: 'strict' })
        const request = act(transaction.objectStore('state'))
        transaction.oncomplete = () => resolve(request.result)
        transaction.onabort = () => reject(transaction.error)
        // Committing needs nothing more from this tab, so freezing it cannot block the others.
        transaction.commit()
      } catch (error) {
        reject(error)
      }
      opening.result.close()
    }
  })
}

/**
 * Storage in IndexedDB. With localStorage, another tab could take the lock and still read the value from before the
 * last write.
 */
export const database: ClientStorage = {
  get: (key) => transact((store) => store.get(key)),
  set: (key, value) => transact((store) => store.put(value, key)),
  remove: (key) => transact((store) => store.delete(key)),
}

export function createStore<Value = Saved>(name: string, storage: ClientStorage = database): Store<Value> {
  async function guarded<T>(act: () => T): Promise<Awaited<T>> {
    try {
      return await act()
    } catch (error) {
      throw storageError(error)
    }
  }
  return {
    async read() {
      const text = await guarded(() => storage.get(name))
      try {
        return JSON.parse(text as string) ?? {}
      } catch {
        // A damaged record must not stand in the way of signing in again.
        return {} as Value
      }
    },
    async write(saved) {
      await guarded(() => (saved ? storage.set(name, JSON.stringify(saved)) : storage.remove(name)))
    },
  }
}
