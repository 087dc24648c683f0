import { randomUUID } from 'node:crypto'
import { and, eq, getTableColumns, gt, inArray, ne, sql } from 'drizzle-orm'
import type { Executor, Transaction } from '../../db/connection.ts'
import { deleteBatch, fromNow, statement } from '../../db/statement.ts'
import { outbox } from '../../schema/outbox.ts'
import { type App, decorator } from '../platform/decorator.ts'
import type { LetterKind } from '../platform/letters.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    outbox: ReturnType<typeof createOutbox>
  }
}

export interface Envelope {
  kind: LetterKind
  to: string
  subjectId?: string | null | undefined
  /** For the link in the mail. */
  token?: string
}

export type UnsentMail = Omit<typeof outbox.$inferSelect, 'sealed' | 'dueAt'>

export interface QueuedMail extends Pick<UnsentMail, 'id' | 'kind' | 'subjectId' | 'attempts'> {
  sealed: Uint8Array
  /** In seconds. */
  age: number
}

const DAY = 86_400
const KEEP_SENT = DAY
const KEEP_FAILED = 30 * DAY

const mailContext = (id: string): string => `mail ${id}`
export const SEALED_MAIL = { id: outbox.id, sealed: outbox.sealed, context: mailContext }

const pending = eq(outbox.state, 'pending')

const enqueue = statement<Pick<QueuedMail, 'id' | 'kind' | 'subjectId' | 'sealed'>>(
  (p) =>
    sql`insert into ${outbox} (id, kind, subject_id, sealed) values (${p.id}, ${p.kind}, ${p.subjectId}, ${p.sealed})`,
)

const claim = statement<{ limit: number; lease: number }, QueuedMail>(
  (p) => sql`
    update ${outbox} set due_at = ${fromNow(p.lease)}, attempts = attempts + 1
    where id = any(array(
      select id from ${outbox} where state = 'pending' and due_at <= now()
      order by due_at limit ${p.limit}::int for update skip locked))
    returning id, kind, subject_id as "subjectId", attempts, sealed, date_part('epoch', now() - created_at) as age`,
)

const markSent = statement<{ id: string; keep: number }>(
  (p) => sql`
    update ${outbox} set state = 'sent', sealed = null, last_error = null, due_at = ${fromNow(p.keep)} where id = ${p.id}`,
)

function createOutbox({ keys }: App) {
  return {
    async enqueue(tx: Transaction, { kind, subjectId, to, token }: Envelope): Promise<void> {
      const id = randomUUID()
      const sealed = keys.seal(mailContext(id), Buffer.from(JSON.stringify({ to, token })))
      await enqueue(tx, { id, kind, subjectId: subjectId ?? null, sealed })
    },

    open({ id, kind, sealed }: QueuedMail): Envelope {
      return { kind, ...JSON.parse(keys.unseal(mailContext(id), Buffer.from(sealed)).toString()) }
    },

    /** Leases the mail that has waited longest. If its sender dies, it is due again when the lease ends. */
    claim: (on: Executor, limit: number, lease: number): Promise<QueuedMail[]> => claim(on, { limit, lease }),

    /** Renews a lease, or sets the time of the next attempt. */
    async postpone(tx: Transaction, id: string, seconds: number, lastError?: string): Promise<void> {
      await tx
        .update(outbox)
        .set({ dueAt: fromNow(seconds), lastError })
        .where(and(pending, eq(outbox.id, id)))
    },

    async markSent(on: Executor, id: string): Promise<void> {
      await markSent(on, { id, keep: KEEP_SENT })
    },

    async markFailed(tx: Transaction, id: string, lastError: string): Promise<void> {
      await tx
        .update(outbox)
        .set({ state: 'failed', lastError, dueAt: fromNow(KEEP_FAILED) })
        .where(and(pending, eq(outbox.id, id)))
    },

    /** Seconds that the oldest mail still to be sent has waited; 0 if there is none. */
    async oldestAge(on: Executor): Promise<number> {
      const age = sql`coalesce(date_part('epoch', now() - min(${outbox.createdAt})), 0)`.mapWith(Number)
      const [row] = await on.select({ age }).from(outbox).where(pending)
      return row?.age ?? 0
    },

    countFailed: async (on: Executor): Promise<number> => on.$count(outbox, eq(outbox.state, 'failed')),

    listUnsent(
      on: Executor,
      { state, subjectId }: { state?: 'pending' | 'failed'; subjectId?: string },
      after: string | undefined,
      limit: number,
    ): Promise<UnsentMail[]> {
      const { sealed: _sealed, dueAt: _dueAt, ...columns } = getTableColumns(outbox)
      return on
        .select(columns)
        .from(outbox)
        .where(
          and(
            inArray(outbox.state, state ? [state] : ['pending', 'failed']),
            subjectId ? eq(outbox.subjectId, subjectId) : undefined,
            after ? gt(outbox.id, after) : undefined,
          ),
        )
        .orderBy(outbox.id)
        .limit(limit)
    },

    /** Makes one unsent mail due now or, with no id, all that have failed. */
    async retry(tx: Transaction, id: string | undefined): Promise<number> {
      const retried = await tx
        .update(outbox)
        .set({ state: 'pending', attempts: 0, dueAt: sql`now()` })
        .where(id ? and(eq(outbox.id, id), ne(outbox.state, 'sent')) : eq(outbox.state, 'failed'))
        .returning({ id: outbox.id })
      return retried.length
    },

    async discard(tx: Transaction, subjectId: string): Promise<void> {
      await tx.delete(outbox).where(eq(outbox.subjectId, subjectId))
    },

    sweep(tx: Transaction, limit: number): Promise<number> {
      return deleteBatch(
        tx,
        outbox.id,
        sql`${inArray(outbox.state, ['sent', 'failed'])} and ${outbox.dueAt} < now()`,
        limit,
      )
    },
  }
}

export default decorator('outbox', ['keys'], createOutbox)
