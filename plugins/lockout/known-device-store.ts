import { and, eq, lt, sql } from 'drizzle-orm'
import { opaque } from '../../db/batch.ts'
import type { Executor, Transaction } from '../../db/connection.ts'
import { deleteBatch, fromNow, statement } from '../../db/statement.ts'
import { knownDevices } from '../../schema/lockout.ts'
import { decorator, type With } from '../platform/decorator.ts'
import type { RequestOrigin } from '../platform/request-origin.ts'
import { randomToken } from '../platform/secrets.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    knownDevices: ReturnType<typeof createKnownDevices>
  }
}

const NEEDS = ['keys', 'credentialChanges', 'registry'] as const

/** In seconds, from the device's last sign-in. */
export const DEVICE_LIFETIME = 365 * 86_400
const DEVICES_PER_ACCOUNT = 20
const ACCOUNTS_PER_DEVICE = 8

/** A device keeps a dot-separated list, with one token for each account that has used it lately. */
const tokensOf = ({ deviceToken }: RequestOrigin): string[] =>
  deviceToken?.split('.', ACCOUNTS_PER_DEVICE).filter((token) => /^[\w-]{43}$/.test(token)) ?? []

type Shown = { subjectId: string; hashes: Buffer[] }

/** The id that an account's devices share for second-factor codes until they have signed in. */
export const NOT_SIGNED_IN = 'not signed in'

/** `signedIn` is false for a device that is known only from a mailed link. */
type Device = { id: string; signedIn: boolean }

const find = statement<Shown, Device>(
  (p) => sql`
    select encode(hash, 'hex') as id, session_id is not null as "signedIn" from ${knownDevices}
    where subject_id = ${p.subjectId} and expires_at > now()
      and hash = any(${opaque(p.hashes, 'bytea')}::bytea[])
    order by hash limit 1`,
)

// Renews a token that the account knows and returns its position in `hashes`, counted from 1. If there is none, it
// stores `fresh`, drops the account's oldest devices beyond the limit, and returns no row.
const remember = statement<Shown & { fresh: Buffer; sessionId: string | null }, { n: number }>(
  (p) => sql`
    with renewed as (
      update ${knownDevices} set expires_at = ${fromNow(DEVICE_LIFETIME)}, session_id = ${p.sessionId}
      where subject_id = ${p.subjectId} and expires_at > now() and hash = any(${opaque(p.hashes, 'bytea')}::bytea[])
      returning hash
    ), added as (
      insert into ${knownDevices} (hash, subject_id, session_id, expires_at)
      select ${p.fresh}::bytea, ${p.subjectId}::text, ${p.sessionId}::uuid, ${fromNow(DEVICE_LIFETIME)}
      where not exists (select from renewed)
    ), oldest as (
      select hash from ${knownDevices} where not exists (select from renewed) and hash = any(array(
        select hash from ${knownDevices} where subject_id = ${p.subjectId}
        order by expires_at desc offset ${sql.raw(String(DEVICES_PER_ACCOUNT - 1))}))
      for update skip locked
    ), dropped as (
      delete from ${knownDevices} where hash = any(array(select hash from oldest))
    )
    select array_position(${opaque(p.hashes, 'bytea')}, hash) as n from renewed`,
)

/**
 * The devices from which an account has signed in or used a mailed link. Their attempts are counted apart from those of
 * strangers.
 */
function createKnownDevices({ keys, credentialChanges, registry }: With<typeof NEEDS>) {
  const hashOf = (token: string): Buffer => keys.derive('device token', token)

  credentialChanges.voids('devices', async (tx, { subjectId, keepSession }) => {
    const others = keepSession ? sql`${knownDevices.sessionId} is distinct from ${keepSession}` : undefined
    await tx.delete(knownDevices).where(and(eq(knownDevices.subjectId, subjectId), others))
  })

  const store = {
    /** The request's device, if the account knows it. The query is the same when there is no account. */
    async find(on: Executor, subjectId: string | null | undefined, origin: RequestOrigin): Promise<Device | undefined> {
      const hashes = tokensOf(origin).map(hashOf)
      if (hashes.length === 0) return undefined
      return (await find(on, { subjectId: subjectId ?? '', hashes }))[0]
    },

    /** The ids under which the account's devices can have buckets. */
    async list(on: Executor, subjectId: string): Promise<string[]> {
      const rows = await on.select().from(knownDevices).where(eq(knownDevices.subjectId, subjectId))
      const ids = rows.map(({ hash }) => hash.toString('hex'))
      return rows.some(({ sessionId }) => !sessionId) ? [...ids, NOT_SIGNED_IN] : ids
    },

    /** Makes the request's device known to the account, and returns what the device should keep from now on. */
    async remember(tx: Transaction, subjectId: string, origin: RequestOrigin, sessionId?: string): Promise<string> {
      const tokens = tokensOf(origin)
      const fresh = randomToken()
      const shown = { subjectId, hashes: tokens.map(hashOf), sessionId: sessionId ?? null }
      const [renewed] = await remember(tx, { ...shown, fresh: hashOf(fresh) })
      const newest = renewed ? tokens[renewed.n - 1] : fresh
      return [...new Set([newest, ...tokens])].slice(0, ACCOUNTS_PER_DEVICE).join('.')
    },

    sweep(tx: Transaction, limit: number): Promise<number> {
      return deleteBatch(tx, knownDevices.hash, lt(knownDevices.expiresAt, sql`now()`), limit)
    },
  }
  registry.sweeps.push(store.sweep)
  return store
}

export default decorator('knownDevices', NEEDS, createKnownDevices)
