import { pathToFileURL } from 'node:url'
import Database from 'libsql'
import { isFields } from '../platform/json.ts'
import { type Logins, loginsOf, parseJson, StoreFault } from './logins.ts'
import { HEAD_BYTES, type Snapshot } from './snapshot.ts'

const MAX_DATABASE_BYTES = 64 * 1024 * 1024
const SELECT = `
  select length(cast(value as blob)) as size, substr(cast(value as text), 1, ${HEAD_BYTES}) as text
  from panel.keyv where key = 'keyv:authInfo'`

/** Our own wording for each of SQLite's primary result codes, because SQLite's messages can quote the file. */
const CAUSES: Record<number, string> = {
  1: 'has the wrong shape: it has no table keyv(key, value)',
  5: 'is locked',
  6: 'is locked',
  11: 'is cut short or damaged',
  26: 'is cut short or damaged',
}

function checkSize({ head, size }: Snapshot): void {
  if (size > MAX_DATABASE_BYTES) throw new StoreFault('is too large: over 64 MiB')
  // SQLite would fill a partial last page with zeros and go on. A page size of 1 stands for 65,536.
  const pageSize = head.length >= 100 ? head.readUInt16BE(16) : 0
  if (!pageSize || size % (pageSize === 1 ? 65_536 : pageSize) !== 0) throw new StoreFault('is cut short or damaged')
}

function unwrap(row: { size: number; text: string } | undefined): Logins {
  if (!row) throw new StoreFault('has the wrong shape: it has no row keyv:authInfo')
  if (row.size > HEAD_BYTES) throw new StoreFault('is too large: keyv:authInfo is over 1 MiB')
  const envelope = parseJson(row.text)
  if (!isFields(envelope)) throw new StoreFault('has the wrong shape: keyv:authInfo is not an object')
  const expires = envelope.expires ?? undefined
  if (expires !== undefined && typeof expires !== 'number') {
    throw new StoreFault('has the wrong shape: expires is not a number')
  }
  return { ...loginsOf(envelope.value), expires }
}

export function openKeyvReader() {
  // The panel's file is attached to this empty database and not opened directly. libsql keeps a closed database's file
  // open until its statements are garbage-collected, whereas `detach` releases it at once.
  const holder = new Database(':memory:', { timeout: 0 })

  function select(uri: string) {
    holder.exec(`attach '${uri.replaceAll("'", "''")}' as panel`)
    try {
      return holder.prepare(SELECT).all()[0] as Parameters<typeof unwrap>[0]
    } finally {
      holder.exec('detach panel')
    }
  }

  return {
    /**
     * Reads without a lock (`immutable`), because even a brief shared lock fails a writer that has no busy timeout. The
     * caller must check that the file did not change meanwhile. A write-ahead log (`withLog`) can only be read with
     * locks, but in that mode readers do not block the writer.
     */
    read(path: string, file: Snapshot, withLog: boolean): Logins {
      checkSize(file)
      try {
        return unwrap(select(`${pathToFileURL(path).href}?mode=ro${withLog ? '' : '&immutable=1'}`))
      } catch (error) {
        if (error instanceof StoreFault) throw error
        const code = ((error as { rawCode?: number }).rawCode ?? 0) & 0xff
        throw new StoreFault(CAUSES[code] ?? `is unreadable (SQLite result code ${code})`)
      }
    },
    close: (): void => void holder.close(),
  }
}
