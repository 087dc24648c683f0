import { isNotNull, sql } from 'drizzle-orm'
import { boolean, index, integer, jsonb, text, uniqueIndex } from 'drizzle-orm/pg-core'
import { key, keyturn } from './columns.ts'
import { subjects } from './identity-directory.ts'

/** A user's profile and password, all of it optional. A registration has no row here until it is verified. */
export const accounts = keyturn.table(
  'accounts',
  {
    subjectId: key('subject_id')
      .primaryKey()
      .references(() => subjects.id),
    email: key('email').unique('accounts_email'),
    emailVerified: boolean('email_verified').notNull(),
    /** As the operator typed it. */
    username: text('username'),
    /** The username as it is compared. It is never the address of another account. */
    usernameKey: key('username_key'),
    name: text('name'),
    givenName: text('given_name'),
    familyName: text('family_name'),
    /** Only operators write these. */
    attributes: jsonb('attributes').$type<Record<string, unknown>>(),
    /** An operator has demanded a new password at the next sign-in. */
    requireNewPassword: boolean('require_new_password').notNull().default(false),
    /** An operator has demanded a second factor of this user. */
    requireMultiFactor: boolean('require_multi_factor').notNull().default(false),
    /** The language of pages and mail, as a BCP 47 tag. */
    locale: text('locale'),
    passwordHash: text('password_hash'),
    /** The algorithm and cost of an imported hash, with no salt. Null for Keyturn's own. */
    hashKind: key('hash_kind'),
    /** Raised when the credentials change, so that a login that began before the change cannot finish. */
    credentialVersion: integer('credential_version').notNull().default(1),
  },
  (table) => [
    uniqueIndex('accounts_username').on(table.usernameKey).where(isNotNull(table.usernameKey)),
    index('accounts_hash_kind').on(table.hashKind).where(isNotNull(table.hashKind)),
    index('accounts_domain').on(sql`split_part(${table.email}, '@', 2)`, table.email),
  ],
)
