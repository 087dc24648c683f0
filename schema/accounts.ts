import { isNotNull, sql } from 'drizzle-orm'
import { boolean, index, integer, text } from 'drizzle-orm/pg-core'
import { key, keyturn } from './columns.ts'
import { subjects } from './identity-directory.ts'

/** A user's address and password. A registration has no row here until it is verified. */
export const accounts = keyturn.table(
  'accounts',
  {
    subjectId: key('subject_id')
      .primaryKey()
      .references(() => subjects.id),
    email: key('email').notNull().unique('accounts_email'),
    emailVerified: boolean('email_verified').notNull(),
    /** The language of pages and mail, as a BCP 47 tag. */
    locale: text('locale'),
    passwordHash: text('password_hash'),
    /** The algorithm and cost of an imported hash, with no salt. Null for Keyturn's own. */
    hashKind: key('hash_kind'),
    /** Raised when the credentials change, so that a login that began before the change cannot finish. */
    credentialVersion: integer('credential_version').notNull().default(1),
  },
  (table) => [
    index('accounts_hash_kind').on(table.hashKind).where(isNotNull(table.hashKind)),
    index('accounts_domain').on(sql`split_part(${table.email}, '@', 2)`, table.email),
  ],
)
