import { boolean, integer, unique, uuid } from 'drizzle-orm/pg-core'
import { key, keyturn } from './columns.ts'

export const roles = keyturn.table(
  'roles',
  {
    id: integer('id').primaryKey().generatedAlwaysAsIdentity(),
    name: key('name').notNull(),
    /** The application that the role belongs to. Null for a global role. */
    appId: key('app_id'),
    /** Whoever holds the role must sign in with a second factor. */
    requireMultiFactor: boolean('require_multi_factor').notNull().default(false),
  },
  (table) => [unique('roles_name').on(table.name, table.appId).nullsNotDistinct()],
)

export const groups = keyturn.table('groups', {
  id: integer('id').primaryKey().generatedAlwaysAsIdentity(),
  name: key('name').notNull().unique('groups_name'),
  roleIds: integer('role_ids').array().notNull().default([]),
})

/** One row, which gets a new value with every change to `roles` or `groups`. Replicas tell by it that their copy is stale. */
export const roleRevision = keyturn.table('role_revision', { revision: uuid('revision').primaryKey() })
