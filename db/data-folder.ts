import { closeSync, existsSync, fsyncSync, openSync, readdirSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

export const SECRETS_FILE = 'secrets.json'

/**
 * The files that must exist before Postgres can check the rest. If the first is missing, PGlite overwrites the
 * database.
 */
const CLUSTER_PARTS = [
  'PG_VERSION',
  'postgresql.conf',
  'global/pg_control',
  'global/pg_filenode.map',
  'base',
  'pg_wal',
  'pg_xact',
]

type Part = 'database' | 'secrets'

/**
 * A marker is an empty file which records that the folder once held this part. If the part is missing later, the marker
 * shows that it was lost, and not that the first start was interrupted.
 */
const marker = (dataDir: string, part: Part): string => join(dataDir, `.had-${part}`)

export const hasHad = (dataDir: string, part: Part): boolean => existsSync(marker(dataDir, part))

export function remember(dataDir: string, part: Part): void {
  if (hasHad(dataDir, part)) return
  // The part must reach the disk before its marker does.
  syncPath(dataDir)
  writeFileSync(marker(dataDir, part), '')
}

function hasContent(path: string): boolean {
  const entry = statSync(path, { throwIfNoEntry: false })
  return entry?.isDirectory() ? readdirSync(path).length > 0 : !!entry?.size
}

/** Whether the folder holds no database, and no sign that it ever did. */
export function isNewFolder(dataDir: string): boolean {
  const traces = ['db', SECRETS_FILE].some((name) => existsSync(join(dataDir, name)))
  return !traces && !hasHad(dataDir, 'database') && !hasContent(join(dataDir, 'mail'))
}

export function damagedFolder(dataDir: string, part: string): Error {
  return new Error(
    `The data folder ${dataDir} is damaged: ${part} is missing or empty. ` +
      'Restore the folder from a backup. To start again with no users, move the whole folder away.',
  )
}

/** Throws unless the folder is new or has a database that can be started. It only reads. */
export function checkFolder(dataDir: string): void {
  if (isNewFolder(dataDir)) return
  const lost = ['db', ...CLUSTER_PARTS.map((part) => `db/${part}`)].find((part) => !hasContent(join(dataDir, part)))
  if (lost) throw damagedFolder(dataDir, lost)
}

export function syncPath(path: string): void {
  // Windows syncs neither directories nor files opened for reading.
  if (process.platform === 'win32') return
  const descriptor = openSync(path, 'r')
  try {
    fsyncSync(descriptor)
  } finally {
    closeSync(descriptor)
  }
}
