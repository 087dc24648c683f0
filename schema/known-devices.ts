import { index, uuid } from 'drizzle-orm/pg-core'
import { bytes, keyturn, moment } from './columns.ts'
import { owner } from './second-factors.ts'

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
