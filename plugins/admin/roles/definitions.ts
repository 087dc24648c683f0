import type { Executor } from '../../../db/connection.ts'
import { checkName } from '../../identity/profile-rules.ts'
import { decorator, type With } from '../../platform/decorator.ts'
import { badField, because, Problem } from '../../platform/errors.ts'
import type { Actor } from '../../platform/request-origin.ts'
import type { Group, Role } from '../../roles/role-store.ts'

declare module '../../platform/decorator.ts' {
  interface Decorators {
    roleAdmin: ReturnType<typeof createRoleAdmin>
  }
}

const NEEDS = ['db', 'roleStore', 'applicationStore', 'audit'] as const

/** A role is global unless it has an `appId`, which may also be the application's name. */
export interface RoleKey {
  name: string
  appId?: string | undefined
}

export type RoleView = Omit<Role, 'id'>

export interface GroupView {
  name: string
  roles: Pick<Role, 'name' | 'appId'>[]
}

const viewRole = ({ id: _, ...role }: Role): RoleView => role

/** How audit events name a role. */
export const aboutRole = ({ name, appId }: Role) => ({ role: name, ...(appId && { appId }) })

function requiredName(input: string, field = 'name'): string {
  const name = checkName(input, field)
  if (!name) throw because('invalid_request', 'empty', { field })
  return name
}

/** Creates, lists and deletes roles and groups. */
function createRoleAdmin({ db, roleStore, applicationStore, audit }: With<typeof NEEDS>) {
  async function applicationId(on: Executor, nameOrId: string | undefined): Promise<string | undefined> {
    if (nameOrId === undefined) return undefined
    const application = await applicationStore.find(on, nameOrId)
    if (!application) throw badField('not_found', 'appId', 'is not the client id or name of an application')
    return application.id
  }

  async function checkKey(on: Executor, { name, appId }: RoleKey): Promise<RoleKey> {
    return { name: requiredName(name), appId: await applicationId(on, appId) }
  }

  async function findRole(on: Executor, key: RoleKey): Promise<Role> {
    const { name, appId } = await checkKey(on, key)
    const role = await roleStore.findRole(on, name, appId)
    if (!role) throw new Problem('not_found', { detail: 'No role has that name.' })
    return role
  }

  async function findGroup(on: Executor, name: string, field?: string): Promise<Group> {
    const group = await roleStore.findGroup(on, requiredName(name, field))
    if (!group) throw new Problem('not_found', { detail: 'No group has that name.' })
    return group
  }

  return {
    findRole,
    findGroup,

    /** All roles, or those of one application. */
    async listRoles(application?: string): Promise<RoleView[]> {
      const appId = await applicationId(db.pool, application)
      const { roles } = await roleStore.readAll(db.pool)
      return roles.filter((role) => appId === undefined || role.appId === appId).map(viewRole)
    },

    createRole(wanted: RoleKey & { requireMultiFactor?: boolean }, by: Actor): Promise<RoleView> {
      return db.transaction(async (tx) => {
        const { requireMultiFactor = false } = wanted
        await roleStore.lock(tx)
        const role = await roleStore.createRole(tx, { ...(await checkKey(tx, wanted)), requireMultiFactor })
        if (!role) throw new Problem('name_taken', { detail: 'A role already has that name.' })
        await audit.record(tx, { kind: 'role_created', detail: { ...aboutRole(role), requireMultiFactor }, ...by })
        return viewRole(role)
      })
    },

    updateRole(
      { requireMultiFactor, ...key }: RoleKey & { requireMultiFactor: boolean },
      by: Actor,
    ): Promise<RoleView> {
      return db.transaction(async (tx) => {
        await roleStore.lock(tx)
        const role = await findRole(tx, key)
        if (role.requireMultiFactor !== requireMultiFactor) {
          await roleStore.updateRole(tx, role.id, { requireMultiFactor })
          await audit.record(tx, { kind: 'role_updated', detail: { ...aboutRole(role), requireMultiFactor }, ...by })
        }
        return viewRole({ ...role, requireMultiFactor })
      })
    },

    deleteRole(key: RoleKey, by: Actor): Promise<RoleView> {
      return db.transaction(async (tx) => {
        await roleStore.lock(tx)
        const role = await findRole(tx, key)
        await roleStore.deleteRole(tx, role.id)
        await audit.record(tx, { kind: 'role_deleted', detail: aboutRole(role), ...by })
        return viewRole(role)
      })
    },

    async listGroups(): Promise<GroupView[]> {
      const { roles, groups } = await roleStore.readAll(db.pool)
      const known = new Map(roles.map(({ id, name, appId }) => [id, { name, appId }]))
      return groups.map(({ name, roleIds }) => ({ name, roles: roleIds.flatMap((id) => known.get(id) ?? []) }))
    },

    createGroup(name: string, by: Actor): Promise<Pick<Group, 'name'>> {
      return db.transaction(async (tx) => {
        const group = await roleStore.createGroup(tx, { name: requiredName(name) })
        if (!group) throw new Problem('name_taken', { detail: 'A group already has that name.' })
        await audit.record(tx, { kind: 'group_created', detail: { group: group.name }, ...by })
        return { name: group.name }
      })
    },

    deleteGroup(name: string, by: Actor): Promise<Pick<Group, 'name'>> {
      return db.transaction(async (tx) => {
        await roleStore.lock(tx)
        const group = await findGroup(tx, name)
        await roleStore.deleteGroup(tx, group.id)
        await audit.record(tx, { kind: 'group_deleted', detail: { group: group.name }, ...by })
        return { name: group.name }
      })
    },
  }
}

export default decorator('roleAdmin', NEEDS, createRoleAdmin)
