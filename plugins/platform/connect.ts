import { existsSync } from 'node:fs'
import { join } from 'node:path'
import type { Connection } from '../../db/connection.ts'
import { migrate, pendingMigrations } from '../../db/migrator.ts'
import { connectToServer } from '../../db/server.ts'
import { databaseFailure } from './errors.ts'
import { type Settings, SettingsError } from './settings.ts'

/** In seconds. A migration may build an index, or wait for the replica that does. */
const MIGRATION_TIMEOUT = 3600

async function openEmbedded({ dataDir }: Settings): Promise<Connection> {
  return (await import('../../db/embedded.ts')).openEmbedded(dataDir)
}

/** Whether connecting would create an embedded database. */
export function isNewEmbedded({ databaseUrl, dataDir }: Settings): boolean {
  return !databaseUrl && !existsSync(join(dataDir, 'db'))
}

/** One connection, to a database that may lack its tables. */
export async function connectPlainly(settings: Settings, timeout = settings.databaseTimeout): Promise<Connection> {
  const { databaseUrl: url } = settings
  return url ? connectToServer({ url, poolSize: 1, timeout }) : openEmbedded(settings)
}

/** Returns how many migrations it applied. */
export async function migrateDatabase(settings: Settings): Promise<number> {
  const connection = await connectPlainly(settings, MIGRATION_TIMEOUT)
  return migrate(connection.orm).finally(connection.close)
}

async function connectToPostgres(settings: Settings, url: string): Promise<Connection> {
  const { databasePoolSize: poolSize, databaseTimeout: timeout } = settings
  const probe = connectToServer({ url, poolSize: 1, timeout })
  const inspected = probe.inspect().catch((error: unknown) => Promise.reject(databaseFailure(error)))
  const [{ pooler, isolation }, pending] = await Promise.all([inspected, pendingMigrations(probe.orm)]).finally(
    probe.close,
  )

  // Every lock here relies on this level: under a stricter one, a statement would not see what committed while it waited.
  if (pooler && isolation !== 'read committed') {
    throw new SettingsError([
      `DATABASE_URL leads through a pooler to a database whose isolation level is ${isolation}. ` +
        "Run ALTER ROLE … SET default_transaction_isolation = 'read committed' for Keyturn's role.",
    ])
  }
  if (pending.length > 0) await migrateDatabase(settings)
  const prepare = settings.databasePrepare ?? !pooler
  return connectToServer({ url, poolSize, timeout, prepare, route: pooler ? 'pooler' : 'direct', writableOnly: true })
}

/** The pool that serves requests, on a database that is up to date. */
export async function connectMigrated(settings: Settings): Promise<Connection> {
  if (settings.databaseUrl) return connectToPostgres(settings, settings.databaseUrl)
  const embedded = await openEmbedded(settings)
  try {
    await migrate(embedded.orm)
    return embedded
  } catch (error) {
    await embedded.close()
    throw error
  }
}
