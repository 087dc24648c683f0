import { createHash } from 'node:crypto'
import { closeSync, constants, fstatSync, openSync, readSync, statSync } from 'node:fs'
import { StoreFault } from './logins.ts'

/** How much of the file is read: all of `auth.json` or a usual `keyv.sqlite`, and at least SQLite's change counter. */
export const HEAD_BYTES = 1024 * 1024
const JOURNAL_HEADER_BYTES = 28

export interface Snapshot {
  head: Buffer
  size: number
  /** Differs when the file does. Times alone would miss a rewrite within one tick of the file system's clock. */
  fingerprint: string
}

export function snapshot(path: string, limit = HEAD_BYTES): Snapshot {
  // Opened anew each time, so that a replaced file is seen. Without O_NONBLOCK a pipe would stop the process.
  const file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)
  try {
    const stats = fstatSync(file)
    if (!stats.isFile()) throw new StoreFault('is not a regular file')
    const buffer = Buffer.allocUnsafeSlow(Math.min(stats.size, limit))
    const head = buffer.subarray(0, readSync(file, buffer, 0, buffer.length, 0))
    const digest = createHash('sha256').update(head).digest('base64')
    return { head, size: stats.size, fingerprint: `${stats.ino} ${stats.size} ${stats.ctimeMs} ${digest}` }
  } finally {
    closeSync(file)
  }
}

export function hasContent(path: string): boolean {
  return (statSync(path, { throwIfNoEntry: false })?.size ?? 0) > 0
}

/** Whether a transaction is open or was interrupted. SQLite ends one by deleting, emptying or zeroing its journal. */
export function isBeingWritten(database: string): boolean {
  const journal = `${database}-journal`
  try {
    return hasContent(journal) && snapshot(journal, JOURNAL_HEADER_BYTES).head.some((byte) => byte !== 0)
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return false
    throw error
  }
}
