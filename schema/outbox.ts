import { sql } from 'drizzle-orm'
import { check, index, integer, text, uuid } from 'drizzle-orm/pg-core'
import { bytes, key, keyturn, moment, oneOf } from './columns.ts'

const STATES = ['pending', 'sent', 'failed'] as const

/** What is to be sent once its transaction has committed: mail, and logout notices for applications. */
export const outbox = keyturn.table(
  'outbox',
  {
    id: uuid('id').primaryKey(),
    kind: text('kind').notNull(),
    subjectId: key('subject_id'),
    /** The application that a logout notice is for, which may have been deleted since. Null for mail. */
    appId: key('app_id'),
    /** The encrypted recipient and message. Dropped once sent. */
    sealed: bytes('sealed'),
    state: text('state', { enum: STATES }).notNull().default('pending'),
    attempts: integer('attempts').notNull().default(0),
    /** Of the mail that is due, the lowest number is sent first. */
    priority: integer('priority').notNull().default(0),
    lastError: text('last_error'),
    createdAt: moment('created_at').notNull().defaultNow(),
    /** For pending mail, the next attempt or the end of a sender's lease. For the rest, when the row is deleted. */
    dueAt: moment('due_at').notNull().defaultNow(),
  },
  (table) => [
    index('outbox_subject').on(table.subjectId),
    index('outbox_due').on(table.state, table.dueAt),
    index('outbox_next')
      .on(table.priority, table.dueAt)
      .where(sql`${table.state} = 'pending' and ${table.appId} is null`),
    index('outbox_notices')
      .on(table.appId, table.dueAt)
      .where(sql`${table.state} = 'pending' and ${table.appId} is not null`),
    check('outbox_state', oneOf(table.state, STATES)),
  ],
)
