import { count, eq, sql } from 'drizzle-orm'
import type { Connection, Executor } from '../../db/connection.ts'
import { FolderInUseError } from '../../db/folder-lock.ts'
import { mayMigrate, pendingMigrations } from '../../db/migrator.ts'
import { connectPlainly, isNewEmbedded } from '../../plugins/platform/connect.ts'
import { databaseFailure } from '../../plugins/platform/errors.ts'
import { type Finding, failed } from '../../plugins/platform/finding.ts'
import { createKeys } from '../../plugins/platform/keys.ts'
import type { Settings } from '../../plugins/platform/settings.ts'
import { totpContext } from '../../plugins/totp/totp-store.ts'
import { outbox } from '../../schema/outbox.ts'
import { totp } from '../../schema/second-factors.ts'

const OLDEST_POSTGRES = 15
const SAMPLED_SECRETS = 1000

async function* checkEncryptionKey(on: Executor, settings: Settings): AsyncGenerator<Finding> {
  const sample = await on.select({ id: totp.subjectId, sealed: totp.sealed }).from(totp).limit(SAMPLED_SECRETS)
  if (sample.length === 0) return
  const keys = createKeys({ settings })
  const lost = sample.filter(({ id, sealed }) => keys.reseal(totpContext(id), sealed) === 'unreadable').length
  const advice = 'Their owners cannot sign in. Set AUTH_ENCRYPTION_KEY_PREVIOUS to the key that stored them.'
  yield lost === 0
    ? { check: 'encryption key', status: 'ok', detail: `It opens the ${sample.length} TOTP secrets tried.` }
    : {
        check: 'encryption key',
        status: 'failed',
        detail: `${lost} of ${sample.length} TOTP secrets tried do not open. ${advice}`,
      }
}

async function* checkContent(on: Executor, settings: Settings): AsyncGenerator<Finding> {
  const check = 'migrations'
  try {
    const { length } = await pendingMigrations(on)
    if (length > 0) {
      yield (await mayMigrate(on))
        ? { check, status: 'warning', detail: `${length} pending. \`migrate\` or the next start applies them.` }
        : {
            check,
            status: 'failed',
            detail: `${length} pending, which this role may not apply. Run \`migrate\` as the owner.`,
          }
      return
    }
    yield { check, status: 'ok', detail: 'Up to date.' }
    yield* checkEncryptionKey(on, settings)
    const [stuck] = await on.select({ mails: count() }).from(outbox).where(eq(outbox.state, 'failed'))
    if (stuck?.mails) yield { check: 'mail', status: 'warning', detail: `${stuck.mails} failed. See \`mail list\`.` }
  } catch (error) {
    yield failed(check, error)
  }
}

export async function* checkDatabase(settings: Settings): AsyncGenerator<Finding> {
  const { databaseUrl: url, dataDir } = settings
  if (isNewEmbedded(settings)) {
    yield { check: 'database', status: 'ok', detail: `Embedded. The first start creates it in ${dataDir}.` }
    return
  }
  let connection: Connection | undefined
  try {
    connection = await connectPlainly(settings)
    await connection.ping().catch((error: unknown) => Promise.reject(databaseFailure(error)))
    const [server] = await connection.orm
      .select({ version: sql<string>`version` })
      .from(sql`current_setting('server_version') as version`)
    const detail = `${url ? 'PostgreSQL' : `Embedded in ${dataDir}, PostgreSQL`} ${server?.version}.`
    if (Number.parseInt(server?.version ?? '', 10) < OLDEST_POSTGRES)
      throw new Error(`${detail} Keyturn needs 15 or later.`)
    yield { check: 'database', status: 'ok', detail }
    yield* checkContent(connection.orm, settings)
  } catch (error) {
    const held = `A running Keyturn holds ${dataDir}. Stop it to have the database checked.`
    yield error instanceof FolderInUseError
      ? { check: 'database', status: 'warning', detail: held }
      : failed('database', error)
  } finally {
    await connection?.close()
  }
}
