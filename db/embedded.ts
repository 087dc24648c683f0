import {
  cpSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { type Extension, PGlite } from '@electric-sql/pglite'
import { drizzle } from 'drizzle-orm/pglite'
import type { Connection, Executor } from './connection.ts'
import { checkFolder, damagedFolder, remember, syncPath } from './data-folder.ts'
import { lockFolder } from './folder-lock.ts'

/**
 * PGlite would take all of its default 128 MB cache at the start. Pages evicted from this one stay in the system's
 * cache.
 */
const SMALL_CACHE = ['-c', 'shared_buffers=32MB']

export async function openEmbedded(dataDir: string): Promise<Connection> {
  checkFolder(dataDir)
  // The folder holds secrets and by default lies in somebody's project, so Git must ignore it. A folder that already
  // existed may hold other files, and is left alone.
  if (mkdirSync(dataDir, { recursive: true, mode: 0o700 })) writeFileSync(join(dataDir, '.gitignore'), '*\n')
  const unlock = lockFolder(dataDir)
  try {
    const folder = join(dataDir, 'db')
    if (!existsSync(folder)) {
      await create(folder)
      remember(dataDir, 'database')
    }
    const client = await start(folder)
    await checkTableFiles(client, dataDir).catch((error: unknown) => client.close().then(() => Promise.reject(error)))
    const ping = async () => void (await client.exec('select 1'))
    return { orm: drizzle(client), ping, close: () => client.close().finally(unlock) }
  } catch (error) {
    unlock()
    throw error
  }
}

/**
 * Reads a temporary copy of the database. Starting the original would write to it, and the caller may yet refuse it.
 */
export async function readCopy<Result>(dataDir: string, read: (on: Executor) => Promise<Result>): Promise<Result> {
  const unlock = lockFolder(dataDir)
  const copy = mkdtempSync(join(tmpdir(), 'keyturn-copy-'))
  try {
    cpSync(join(dataDir, 'db'), copy, { recursive: true, dereference: true })
    const client = await start(copy)
    return await read(drizzle(client)).finally(() => client.close())
  } finally {
    unlock()
    rmSync(copy, { recursive: true, force: true })
  }
}

/** Finds missing table and index files now. Postgres would start without them, and fail only when a query needs one. */
async function checkTableFiles(client: PGlite, dataDir: string): Promise<void> {
  const { rows } = await client.query<{ path: string | null }>(
    "select pg_relation_filepath(oid) as path from pg_class where relpersistence = 'p'",
  )
  const lost = rows.find(({ path }) => path && !existsSync(join(dataDir, 'db', path)))
  if (lost) throw damagedFolder(dataDir, `db/${lost.path}`)
}

async function start(folder: string): Promise<PGlite> {
  let reason: string | undefined
  let aborted = false
  const onAbort = (): void => {
    aborted = true
  }
  const setup: Extension['setup'] = async (_client, options) => ({
    emscriptenOpts: { ...options, onAbort, preRun: [...options.preRun, passSyncsToDisk] },
  })
  const client = await PGlite.create(folder, {
    // -F turns fsync off, and the default fdatasync does nothing under Emscripten.
    startParams: [
      ...PGlite.defaultStartParams.filter((p) => p !== '-F'),
      '-c',
      'wal_sync_method=fsync',
      ...SMALL_CACHE,
    ],
    extensions: { durability: { name: 'durability', setup } },
    onStderr(line) {
      reason = /^[^[]*\[\d+\] (?:FATAL|PANIC): +(.*)/.exec(line)?.[1] ?? reason
      return false
    },
  }).catch((cause: Error) => {
    throw new Error(`The embedded database in ${folder} cannot be opened: ${reason ?? cause.message}`, { cause })
  })

  // Postgres aborts when it cannot write or sync its log. PGlite swallows that, and its next statement spins for ever.
  const execute = client.execProtocolRawSync.bind(client)
  client.execProtocolRawSync = (message) => {
    const reply = aborted ? undefined : execute(message)
    if (reply && !aborted) return reply
    throw new Error(`The embedded database has stopped until Keyturn is restarted: ${reason ?? 'aborted'}`)
  }
  return client
}

/**
 * Creates the database in a temporary folder and then renames it, so that a killed process cannot leave half of one.
 */
async function create(folder: string): Promise<void> {
  const draft = `${folder}.new`
  rmSync(draft, { recursive: true, force: true })
  mkdirSync(draft, { mode: 0o700 })
  await (await PGlite.create(draft, { initDbStartParams: SMALL_CACHE })).close()
  for (const name of ['.', ...readdirSync(draft, { recursive: true, encoding: 'utf8' })]) syncPath(join(draft, name))
  renameSync(draft, folder)
  syncPath(join(folder, '..'))
}

interface NodeFileSystem {
  stream_ops: { fsync?(stream: { nfd?: number; node: unknown }): number }
  realPath(node: unknown): string
  /** Turns an error of Node's into the errno that Postgres expects. */
  tryFSOperation(operation: () => void): void
}

/**
 * Emscripten's Node file system has no fsync, so a commit would only reach the page cache. It gains one before Postgres
 * starts, since crash recovery needs it too. This leans on internals: PGlite is pinned, and tests count the syncs.
 */
function passSyncsToDisk({ NODEFS }: { NODEFS: NodeFileSystem }): void {
  NODEFS.stream_ops.fsync = ({ nfd, node }) => {
    // Emscripten keeps no real file descriptor for a directory, so a directory is synced by its path.
    NODEFS.tryFSOperation(() => (nfd === undefined ? syncPath(NODEFS.realPath(node)) : fsyncSync(nfd)))
    return 0
  }
}
