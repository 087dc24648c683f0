import { isNotNull } from 'drizzle-orm'
import { bigint, boolean, index, integer } from 'drizzle-orm/pg-core'
import { bytes, keyturn, moment } from './columns.ts'

export const lockoutHits = keyturn.table(
  'lockout_hits',
  {
    id: bigint('id', { mode: 'number' }).primaryKey().generatedAlwaysAsIdentity(),
    bucket: bytes('bucket').notNull(),
    at: moment('at').notNull(),
    /** When the hit slides out of its window. */
    expiresAt: moment('expires_at').notNull(),
    /** The bucket was locked at the time. The hit counts towards the next lock, and does not lengthen that one. */
    blocked: boolean('blocked').notNull(),
    /** The length in seconds of the lock that this hit began, or 0. */
    locksFor: integer('locks_for').notNull().default(0),
    /** For a hit in an IP, device or session bucket: the bucket of the email address or code that was guessed at. */
    target: bytes('target'),
  },
  (table) => [
    index('lockout_hits_bucket').on(table.bucket),
    index('lockout_hits_expiry').on(table.expiresAt),
    index('lockout_hits_target').on(table.target).where(isNotNull(table.target)),
  ],
)
