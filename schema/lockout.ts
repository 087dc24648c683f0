import { isNotNull } from 'drizzle-orm'
import { bigint, boolean, index, integer, uuid } from 'drizzle-orm/pg-core'
import { bytes, keyturn, moment } from './columns.ts'
import { owner } from './second-factors.ts'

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

/** A device that has signed in to an account before. Its token is no credential: it only selects a lockout bucket. */
export const knownDevices = keyturn.table(
  'known_devices',
  {
    /** A keyed hash of the token. */
    hash: bytes('hash').primaryKey(),
    subjectId: owner(),
    /** The newest session of the device. A new password that is set from that session spares the device. */
    sessionId: uuid('session_id'),
    expiresAt: moment('expires_at').notNull(),
  },
  (table) => [index('known_devices_subject').on(table.subjectId), index('known_devices_expiry').on(table.expiresAt)],
)
