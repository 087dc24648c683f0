import { lt, sql } from 'drizzle-orm'
import type { Executor, Transaction } from '../../db/connection.ts'
import { deleteBatch, pipelined, statement } from '../../db/statement.ts'
import { lockoutHits } from '../../schema/lockout.ts'
import type { Client } from '../platform/client.ts'
import { type App, decorator } from '../platform/decorator.ts'
import { type LoginLookup, type LoginRow, lookupOf } from './accounts.ts'
import {
  type AttemptStatements,
  attemptStatements,
  type QuotaStatements,
  quotaStatements,
  type Waits,
} from './lockout-statements.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    lockout: ReturnType<typeof createLockout>
  }
}

/** Counts wrong guesses at one secret. */
export interface Bucket {
  key: Buffer
  statements: AttemptStatements
}

/** Counts every use of something. */
export interface Quota {
  key: Buffer
  statements: QuotaStatements
}

// A CTE cannot see concurrent inserts, and its snapshot is taken before any wait of its own. So decisions on a bucket
// are made serial by a lock in an earlier statement. Lock order everywhere: client, address, subject, family, token.
const lockOne = statement<{ id: string }>((p) => sql`select pg_advisory_xact_lock(${p.id}::bigint)`)
const lockPair = statement<{ client: string; account: string; shared: boolean }>(
  (p) => sql`
    select case when ${p.shared}::boolean
        then pg_advisory_xact_lock_shared(${p.client}::bigint) else pg_advisory_xact_lock(${p.client}::bigint) end,
      pg_advisory_xact_lock(${p.account}::bigint)`,
)

const clear = statement<{ bucket: Buffer }>((p) => sql`delete from ${lockoutHits} where bucket = ${p.bucket}`)

const lockId = (key: Buffer): string => key.readBigInt64BE().toString()

function createLockout({ settings, keys }: App) {
  const perClient = { ladder: settings.lockoutIpLadder, window: settings.lockoutWindow }
  const passwords = attemptStatements(perClient, { ...perClient, ladder: settings.lockoutEmailLadder })
  const codes = attemptStatements(perClient, { ...perClient, ladder: settings.lockoutCodeLadder })
  const calls = quotaStatements(perClient)
  const mails = quotaStatements({ ladder: [{ failures: settings.mailLimitPerHour, seconds: 3600 }], window: 3600 })
  const clientKey = (client: Client): Buffer => keys.derive('client bucket', client.network)

  return {
    /** Keyed by the address, not the account, so that an unknown address locks just like a real one. */
    emailBucket: (email: string): Bucket => ({ key: keys.derive('email bucket', email), statements: passwords }),
    /** Apart from login, so that trying to sign in too early does not stand in the way of verifying. */
    verificationBucket: (email: string): Bucket => ({
      key: keys.derive('verify bucket', email),
      statements: passwords,
    }),
    codeBucket: (kind: string, owner: string): Bucket => ({
      key: keys.derive('code bucket', kind, owner),
      statements: codes,
    }),
    callQuota: (action: string, client: Client): Quota => ({
      key: keys.derive('call quota', action, client.network),
      statements: calls,
    }),
    mailQuota: (kind: string, email: string): Quota => ({
      key: keys.derive('mail quota', kind, email),
      statements: mails,
    }),

    /** The state without a lock: good for an early exit, never for a decision. */
    async peek(on: Executor, client: Client, bucket: Bucket): Promise<Waits> {
      const [waits] = await bucket.statements.peek(on, { client: clientKey(client), account: bucket.key })
      return waits as Waits
    },

    /** The same for a login, along with its account: a round trip costs a login more than either query does. */
    async peekForLogin(on: Executor, client: Client, bucket: Bucket, email: string): Promise<[Waits, LoginLookup]> {
      const [row] = await bucket.statements.peekWithAccount(on, {
        client: clientKey(client),
        account: bucket.key,
        email,
      })
      return [row as Waits, lookupOf(row as LoginRow)]
    },

    /**
     * Returns the state before the attempt, and records the attempt: nothing if the client is blocked, a cleared
     * bucket if it passed on an open one, and else a failure in both.
     *
     * With `shared`, attempts from one client do not queue behind each other's commits. That is sound only for an
     * attempt that adds nothing to the client's bucket: unless both waits are 0 and it passed, roll back.
     */
    async settle(
      tx: Transaction,
      client: Client,
      bucket: Bucket,
      { passed, shared }: { passed: boolean; shared: boolean },
    ): Promise<Waits> {
      const key = clientKey(client)
      const [waits] = await pipelined(
        lockPair(tx, { client: lockId(key), account: lockId(bucket.key), shared }),
        bucket.statements.settle(tx, { client: key, account: bucket.key, passed }),
      )
      return waits as Waits
    },

    async hold(tx: Transaction, bucket: Bucket): Promise<void> {
      await lockOne(tx, { id: lockId(bucket.key) })
    },

    async clear(tx: Transaction, bucket: Bucket): Promise<void> {
      await pipelined(lockOne(tx, { id: lockId(bucket.key) }), clear(tx, { bucket: bucket.key }))
    },

    async peekQuota(on: Executor, quota: Quota): Promise<number> {
      const [row] = await quota.statements.peek(on, { bucket: quota.key })
      return (row as { wait: number }).wait
    },

    /** Counts one use and returns 0, or returns the seconds to wait. */
    async spend(tx: Transaction, quota: Quota): Promise<number> {
      const [row] = await pipelined(
        lockOne(tx, { id: lockId(quota.key) }),
        quota.statements.spend(tx, { bucket: quota.key }),
      )
      return (row as { wait: number }).wait
    },

    sweep(tx: Transaction, limit: number): Promise<number> {
      return deleteBatch(tx, lockoutHits.id, lt(lockoutHits.expiresAt, sql`now()`), limit)
    },
  }
}

export default decorator('lockout', ['settings', 'keys'], createLockout)
