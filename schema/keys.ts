import { bytes, keyturn, moment } from './columns.ts'

/** A fingerprint of each pepper that a replica has run with lately. */
export const peppers = keyturn.table('peppers', {
  fingerprint: bytes('fingerprint').primaryKey(),
  seenAt: moment('seen_at').notNull().defaultNow(),
})

/** One row, made by the migration: the key from which imported rows without an id get theirs. */
export const importKey = keyturn.table('import_key', { value: bytes('value').primaryKey() })
