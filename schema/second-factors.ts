import { bigint, boolean, index, integer, primaryKey, text, uuid } from 'drizzle-orm/pg-core'
import { accounts } from './accounts.ts'
import { bytes, key, keyturn, moment } from './columns.ts'

/** Deleting the account takes its factors with it. */
export const owner = () =>
  key('subject_id')
    .notNull()
    .references(() => accounts.subjectId, { onDelete: 'cascade' })

export const totp = keyturn.table('totp', {
  subjectId: owner().primaryKey(),
  sealed: bytes('sealed').notNull(),
  algorithm: text('algorithm', { enum: ['SHA1', 'SHA256', 'SHA512'] }).notNull(),
  digits: integer('digits').notNull(),
  period: integer('period').notNull(),
  /** The session that began an enrolment and alone may confirm it. Null once TOTP is on. */
  pendingSession: uuid('pending_session'),
  /** The newest time step whose code was accepted. */
  lastStep: bigint('last_step', { mode: 'number' }).notNull().default(0),
  /** Wrong codes in a row. Only a second factor, or an operator, clears it. */
  failures: integer('failures').notNull().default(0),
  createdAt: moment('created_at').notNull().defaultNow(),
})

export const recoveryCodes = keyturn.table(
  'recovery_codes',
  {
    subjectId: owner(),
    /** SHA-256 of the subject id and the code. The code is 120 random bits, and must outlive a change of pepper. */
    hash: bytes('hash').notNull(),
  },
  (table) => [primaryKey({ name: 'recovery_codes_pkey', columns: [table.subjectId, table.hash] })],
)

/** A login that waits for its second factor. It is valid only while the account's credential version stays the same. */
export const challenges = keyturn.table(
  'challenges',
  {
    hash: bytes('hash').primaryKey(),
    subjectId: key('subject_id').notNull(),
    provider: key('provider').notNull(),
    providerSubject: key('provider_subject').notNull(),
    credentialVersion: integer('credential_version').notNull(),
    amr: text('amr').array().notNull(),
    /** This sign-in has itself asked for a second factor, as it does for an application that needs one. */
    requireMultiFactor: boolean('require_multi_factor').notNull().default(false),
    expiresAt: moment('expires_at').notNull(),
  },
  (table) => [index('challenges_expiry').on(table.expiresAt)],
)
