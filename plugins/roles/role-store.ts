import { and, eq, isNull, sql } from 'drizzle-orm'
import type { Executor, Transaction } from '../../db/connection.ts'
import { statement } from '../../db/statement.ts'
import { subjects } from '../../schema/identity-directory.ts'
import { groups, roleRevision, roles } from '../../schema/roles.ts'
import { decorator } from '../platform/decorator.ts'
import { Problem } from '../platform/errors.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    roleStore: ReturnType<typeof createRoleStore>
  }
}

export type Role = typeof roles.$inferSelect
export type Group = typeof groups.$inferSelect

export interface Definitions {
  revision: string
  roles: Role[]
  groups: Group[]
}

// One statement, so that the revision and the rows are of the same moment.
const readAll = statement<object, { json: string }>(
  () => sql`
    select json_build_object(
      'revision', revision,
      'roles', array(select json_build_object(
        'id', id, 'name', name, 'appId', app_id, 'requireMultiFactor', require_multi_factor) from ${roles} order by name),
      'groups', array(select json_build_object('id', id, 'name', name, 'roleIds', role_ids) from ${groups} order by name)
    )::text as json from ${roleRevision}`,
)

function createRoleStore() {
  /** Every change to a role or group begins here. It also makes such changes wait for each other. Call it before locking a subject. */
  async function revise(tx: Transaction): Promise<void> {
    await tx.update(roleRevision).set({ revision: sql`gen_random_uuid()` })
  }

  return {
    revise,

    async readAll(on: Executor): Promise<Definitions> {
      const [row] = await readAll(on, {})
      if (!row) throw new Problem('unavailable', { reason: 'damaged identity data: keyturn.role_revision is empty' })
      return JSON.parse(row.json)
    },

    async findRole(on: Executor, name: string, appId?: string | null): Promise<Role | undefined> {
      const owner = appId ? eq(roles.appId, appId) : isNull(roles.appId)
      return (
        await on
          .select()
          .from(roles)
          .where(and(eq(roles.name, name), owner))
      )[0]
    },

    async findGroup(on: Executor, name: string): Promise<Group | undefined> {
      return (await on.select().from(groups).where(eq(groups.name, name)))[0]
    },

    /** Undefined if the name is taken. */
    async createRole(tx: Transaction, role: typeof roles.$inferInsert): Promise<Role | undefined> {
      await revise(tx)
      return (await tx.insert(roles).values(role).onConflictDoNothing().returning())[0]
    },

    /** Undefined if the name is taken. */
    async createGroup(tx: Transaction, group: typeof groups.$inferInsert): Promise<Group | undefined> {
      await revise(tx)
      return (await tx.insert(groups).values(group).onConflictDoNothing().returning())[0]
    },

    async updateRole(tx: Transaction, id: number, changes: Pick<Role, 'requireMultiFactor'>): Promise<void> {
      await revise(tx)
      await tx.update(roles).set(changes).where(eq(roles.id, id))
    },

    /** Read the group after `revise`, or a concurrent change to its roles would be overwritten. */
    async setGroupRoles(tx: Transaction, id: number, roleIds: number[]): Promise<void> {
      await revise(tx)
      await tx.update(groups).set({ roleIds }).where(eq(groups.id, id))
    },

    async deleteRole(tx: Transaction, id: number): Promise<void> {
      await revise(tx)
      await tx.delete(roles).where(eq(roles.id, id))
    },

    async deleteGroup(tx: Transaction, id: number): Promise<void> {
      await revise(tx)
      await tx.delete(groups).where(eq(groups.id, id))
    },

    /** The caller holds the subject's lock. */
    async setMemberships(
      tx: Transaction,
      subjectId: string,
      ids: { roleIds?: number[]; groupIds?: number[] },
    ): Promise<void> {
      await tx.update(subjects).set(ids).where(eq(subjects.id, subjectId))
    },
  }
}

export default decorator('roleStore', [], createRoleStore)
