import { and, eq, isNotNull, isNull, sql } from 'drizzle-orm'
import type { Executor, Transaction } from '../../db/connection.ts'
import { statement } from '../../db/statement.ts'
import { totp } from '../../schema/second-factors.ts'
import { decorator, type With } from '../platform/decorator.ts'
import type { TotpKey } from './one-time-codes.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    totp: ReturnType<typeof createTotp>
  }
}

const NEEDS = ['keys', 'credentialChanges', 'registry'] as const

export interface StoredTotp extends Omit<TotpKey, 'secret'> {
  subjectId: string
  sealed: Uint8Array
  pendingSession: string | null
  failures: number
  /** The newest time step whose code was spent. */
  lastStep: number
  /** In seconds. */
  age: number
}

/** After this many wrong codes in a row, no TOTP code is accepted: the chance of a lucky guess must stay bounded. */
export const MAX_FAILURES = 100

/** The context that a secret is encrypted with, so that it cannot be moved to another account. */
export const totpContext = (subjectId: string): string => `totp ${subjectId}`

const find = statement<{ subjectId: string }, StoredTotp>(
  (p) => sql`
    select subject_id as "subjectId", sealed, algorithm, digits, period, pending_session as "pendingSession", failures,
      last_step::float8 as "lastStep", date_part('epoch', now() - created_at) as age
    from ${totp} where subject_id = ${p.subjectId}`,
)

// The only guard against a second use, and against a secret that was replaced since the code was compared.
const spend = statement<{ subjectId: string; sealed: Uint8Array; step: number }, { one: number }>(
  (p) => sql`
    update ${totp} set last_step = ${p.step}::bigint, failures = 0, pending_session = null
    where subject_id = ${p.subjectId} and sealed = ${p.sealed}::bytea and last_step < ${p.step}::bigint
      and failures < ${sql.raw(String(MAX_FAILURES))}
    returning 1 as one`,
)

function createTotp({ keys, credentialChanges, registry }: With<typeof NEEDS>) {
  const of = (subjectId: string) => eq(totp.subjectId, subjectId)

  async function dropPending(tx: Transaction, subjectId: string): Promise<void> {
    await tx.delete(totp).where(and(of(subjectId), isNotNull(totp.pendingSession)))
  }

  registry.sealed.push({ id: totp.subjectId, sealed: totp.sealed, context: totpContext })
  credentialChanges.voids('enrolments', (tx, { subjectId }) => dropPending(tx, subjectId))

  return {
    /** The account's TOTP secret, whether its set-up is finished or still pending. */
    async find(on: Executor, subjectId: string): Promise<StoredTotp | undefined> {
      return (await find(on, { subjectId }))[0]
    },

    keyOf({ subjectId, sealed, algorithm, digits, period }: StoredTotp): TotpKey {
      return { secret: keys.unseal(totpContext(subjectId), Buffer.from(sealed)), algorithm, digits, period }
    },

    /** Replaces an unconfirmed enrolment. False if TOTP is on already. */
    async begin(
      tx: Transaction,
      subjectId: string,
      { secret, ...shape }: TotpKey,
      pendingSession: string,
    ): Promise<boolean> {
      await dropPending(tx, subjectId)
      const sealed = keys.seal(totpContext(subjectId), secret)
      const begun = await tx
        .insert(totp)
        .values({ ...shape, subjectId, sealed, pendingSession })
        .onConflictDoNothing()
        .returning({ id: totp.subjectId })
      return begun.length > 0
    },

    /** Accepts the code of `step`, once. That also confirms a pending enrolment. */
    async spend(tx: Transaction, { subjectId, sealed }: StoredTotp, step: number): Promise<boolean> {
      return (await spend(tx, { subjectId, sealed, step })).length > 0
    },

    /** Returns the new count, or 0 if TOTP is not on. */
    async countFailure(tx: Transaction, subjectId: string): Promise<number> {
      const [row] = await tx
        .update(totp)
        .set({ failures: sql`${totp.failures} + 1` })
        .where(and(of(subjectId), isNull(totp.pendingSession)))
        .returning({ failures: totp.failures })
      return row?.failures ?? 0
    },

    async clearFailures(tx: Transaction, subjectId: string): Promise<void> {
      await tx.update(totp).set({ failures: 0 }).where(of(subjectId))
    },

    async remove(tx: Transaction, subjectId: string): Promise<void> {
      await tx.delete(totp).where(of(subjectId))
    },
  }
}

export default decorator('totp', NEEDS, createTotp)
