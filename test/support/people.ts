import { randomUUID } from 'node:crypto'
import { checkProfile } from '../../plugins/identity/profile-rules.ts'
import { PASSWORD } from './app.ts'

export const newName = (prefix = 'n') => `${prefix}-${randomUUID().slice(0, 8)}`

/** A user with a username and a password, and whatever other columns are given. */
export async function userWithoutAddress({ app }, { username = newName('User'), ...columns } = {}) {
  const account = { email: null, emailVerified: false, passwordHash: await app.passwordHasher.hash(PASSWORD) }
  const all = { ...account, ...checkProfile({ username }), ...columns }
  return { username, password: PASSWORD, id: await app.db.transaction((tx) => app.enrolment.createUser(tx, all)) }
}

export const setColumns = ({ app }, user, columns) =>
  app.db.transaction((tx) => app.accounts.update(tx, user.id, columns))

/** Makes roles and groups, and gives them to a subject in place of those it had. `groups` maps names to their roles. */
export function give({ app: { db, roleStore } }, subjectId, { roles = [], groups = {} }) {
  return db.transaction(async (tx) => {
    async function idsOf(names) {
      const ids = []
      for (const name of names)
        ids.push(((await roleStore.findRole(tx, name)) ?? (await roleStore.createRole(tx, { name }))).id)
      return ids
    }
    const groupIds = []
    for (const [name, held] of Object.entries(groups)) {
      const { id } = (await roleStore.findGroup(tx, name)) ?? (await roleStore.createGroup(tx, { name }))
      if (held.length > 0) await roleStore.setGroupRoles(tx, id, await idsOf(held))
      groupIds.push(id)
    }
    await roleStore.setMemberships(tx, subjectId, { roleIds: await idsOf(roles), groupIds })
  })
}
