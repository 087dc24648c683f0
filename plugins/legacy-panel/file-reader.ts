import { realpathSync } from 'node:fs'
import { setImmediate, setTimeout } from 'node:timers/promises'
import { type LoginReader, type Logins, loginsOf, parseJson, StoreFault } from './logins.ts'
import { HEAD_BYTES, hasContent, isBeingWritten, type Snapshot, snapshot } from './snapshot.ts'
import { openKeyvReader } from './sqlite-reader.ts'

const SQLITE_MAGIC = 'SQLite format 3\0'
const LOCKED = 'is locked'
const LOCK_WAIT_MS = 1000
/** How long to retry a file that looks damaged, since the panel may be halfway through rewriting or replacing it. */
const DAMAGE_WAIT_MS = 250
const MAX_PAUSE_MS = 10

function faultOf(error: unknown): StoreFault {
  if (error instanceof StoreFault) return error
  const { code } = error as NodeJS.ErrnoException
  return new StoreFault(code === 'ENOENT' ? 'is missing' : `is unreadable (${code ?? 'unknown error'})`)
}

export function fileReader(configured: string): LoginReader {
  const keyv = openKeyvReader()
  let known: { fingerprint: string; logins: Logins } | undefined
  let pending: Promise<Logins> | undefined

  function fromJson({ head, size }: Snapshot): Logins {
    if (size > HEAD_BYTES) throw new StoreFault('is too large: over 1 MiB')
    return loginsOf(parseJson(head.toString()))
  }

  function readNow(): Logins {
    // SQLite keeps its journal beside the target of a link.
    const path = realpathSync.native(configured)
    const file = snapshot(path)
    const isSqlite = file.head.toString('latin1', 0, SQLITE_MAGIC.length) === SQLITE_MAGIC
    // A commit to a write-ahead log leaves the main file unchanged, so the result cannot be cached.
    if (isSqlite && hasContent(`${path}-wal`)) return keyv.read(path, file, true)
    if (isSqlite && isBeingWritten(path)) throw new StoreFault(LOCKED)
    if (known?.fingerprint === file.fingerprint) return known.logins

    const logins = isSqlite ? keyv.read(path, file, false) : fromJson(file)
    // No lock was held, so the read counts only if no write overlapped it.
    if ((isSqlite && isBeingWritten(path)) || snapshot(path).fingerprint !== file.fingerprint) {
      throw new StoreFault(LOCKED)
    }
    known = { fingerprint: file.fingerprint, logins }
    return logins
  }

  /**
   * Concurrent callers share one read. None gets a stale answer: the read is synchronous, so all called before it
   * began.
   */
  async function readSoon(): Promise<Logins> {
    try {
      await setImmediate()
      const start = performance.now()
      for (let attempt = 1; ; attempt++) {
        try {
          return readNow()
        } catch (error) {
          const fault = faultOf(error)
          if (performance.now() - start > (fault.message === LOCKED ? LOCK_WAIT_MS : DAMAGE_WAIT_MS)) throw fault
        }
        await setTimeout(Math.min(attempt, MAX_PAUSE_MS))
      }
    } finally {
      pending = undefined
    }
  }

  return { read: () => (pending ??= readSoon()), close: keyv.close }
}
