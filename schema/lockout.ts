import { bigint, boolean, index } from 'drizzle-orm/pg-core'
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
    /** In a client's bucket: the bucket of the address or code that was guessed at. A success there forgives the hit. */
    target: bytes('target'),
  },
  (table) => [index('lockout_hits_bucket').on(table.bucket), index('lockout_hits_expiry').on(table.expiresAt)],
)
