import { check, index, text } from 'drizzle-orm/pg-core'
import { bytes, key, keyturn, moment, oneOf } from './columns.ts'
import { subjects } from './identity-directory.ts'

const PURPOSES = ['email_verification', 'password_reset', 'set_initial_password', 'email_change'] as const

export const accountTokens = keyturn.table(
  'account_tokens',
  {
    hash: bytes('hash').primaryKey(),
    purpose: text('purpose', { enum: PURPOSES }).notNull(),
    /** Null for a registration, which has no subject yet. */
    subjectId: key('subject_id').references(() => subjects.id),
    /** The address that the link was sent to. Null for one that an operator hands over, which proves no address. */
    email: key('email'),
    /** The password of the registration that this link belongs to. */
    passwordHash: text('password_hash'),
    expiresAt: moment('expires_at').notNull(),
    consumedAt: moment('consumed_at'),
  },
  (table) => [
    index('account_tokens_subject').on(table.subjectId),
    index('account_tokens_email').on(table.email),
    index('account_tokens_expiry').on(table.expiresAt),
    check('account_tokens_purpose', oneOf(table.purpose, PURPOSES)),
  ],
)
