import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { BadFile, type Reader, type Row } from '../import/rows.ts'
import { ownersFirst } from '../import/unverified.ts'
import { itemsOf } from './file.ts'
import { scalar } from './password.ts'
import { keycloakUser, type Unverified } from './user.ts'

interface Realm {
  file: string
  position: number | undefined
  name: string
  hasUsers: boolean
  /** Whether any user is not a service account. An export from the admin console has only service accounts. */
  hasPeople: boolean
  disabled?: boolean
  verifyEmail?: boolean
}

/** A part of a directory export. The realm's settings are in another file. */
const USERS_ONLY = /-users-\d+\.json$/i

const isOff = (value: unknown): boolean => value === false || /^false$/i.test(scalar(value) ?? '')

async function filesAt(path: string): Promise<string[]> {
  const names = await readdir(path).catch(() => undefined)
  if (!names) return [path]
  const exports = names.filter((name) => /^[^.].*\.json$/i.test(name))
  if (exports.length === 0) throw new BadFile(path, 'the directory holds no .json file.')
  return exports.sort(new Intl.Collator('en', { numeric: true }).compare).map((name) => join(path, name))
}

/** Reads a single realm only until its name, its settings and one person are known. A list is read to its end. */
async function realmsIn(file: string): Promise<Realm[]> {
  const realms = new Map<number | undefined, Realm>()
  for await (const items of itemsOf(file)) {
    for (const { realm: position, field, value } of items) {
      const realm = realms.get(position) ?? { file, position, name: '', hasUsers: false, hasPeople: false }
      realms.set(position, realm)
      if (field === 'realm') realm.name = String(value)
      else if (field === 'enabled') realm.disabled = isOff(value)
      else if (field === 'verifyEmail') realm.verifyEmail = value !== null && !isOff(value)
      else {
        realm.hasUsers = true
        realm.hasPeople ||= !Object(value).serviceAccountClientId
      }
    }
    const single = realms.get(undefined)
    const settled = USERS_ONLY.test(file) || (single?.verifyEmail !== undefined && single.disabled !== undefined)
    if (single?.name && single.hasPeople && settled) break
  }
  if (realms.size === 0) throw new BadFile(file, 'it is not a Keycloak export: it has neither "realm" nor "users".')
  return [...realms.values()]
}

/**
 * Chooses the realm before any row is imported, because an export's `master` realm holds Keycloak's own administrators.
 */
function chooseRealm(realms: Realm[], wanted: string | undefined, source: string): string {
  const names = [...new Set(realms.map(({ name }) => name))]
  const list = names.map((name) => `"${name}"`).join(', ')
  const chosen = wanted ?? names[0]
  if (chosen === undefined || names.length === 0) {
    throw new BadFile(
      source,
      'it has no users but service accounts, if any. The admin console leaves people out: use `kc.sh export`.',
    )
  }
  if (wanted === undefined && names.length > 1) {
    throw new BadFile(source, `several realms have users: ${list}. Choose one with --realm.`)
  }
  if (!names.includes(chosen)) throw new BadFile(source, `it has users in ${list}, but none in "${chosen}".`)
  return chosen
}

function ruleOf(parts: Realm[]): Unverified {
  if (parts.some(({ verifyEmail }) => verifyEmail)) return 'reset'
  return parts.every(({ file, verifyEmail }) => verifyEmail === undefined && USERS_ONLY.test(file))
    ? 'unknown'
    : 'allow'
}

export const readKeycloak: Reader = ownersFirst(async function* (paths, options) {
  const realms: Realm[] = []
  for (const path of paths) for (const file of await filesAt(path)) realms.push(...(await realmsIn(file)))
  const peopled = realms.filter(({ hasPeople }) => hasPeople)
  const chosen = chooseRealm(peopled, options.realm, paths.join(', '))
  const parts = realms.filter(({ name }) => name === chosen)
  const closed = parts.find(({ disabled }) => disabled)
  if (closed) {
    throw new BadFile(
      closed.file,
      `the realm "${chosen}" is disabled. If its users may sign in here, set its "enabled" to true.`,
    )
  }
  const unverified = options.unverified ?? ruleOf(parts)
  yield peopled
    .filter(({ name }) => name !== chosen)
    .map(({ file, name }): Row => {
      const detail = `The users of the realm "${name}" are left out.`
      return { kind: 'note', place: { file, unit: 'user', row: 1 }, code: 'other_realm', detail }
    })

  for (const file of new Set(parts.filter(({ hasUsers }) => hasUsers).map((part) => part.file))) {
    const positions = new Set(parts.filter((part) => part.file === file).map((part) => part.position))
    for await (const items of itemsOf(file)) {
      yield items
        .filter(({ realm, row }) => row > 0 && positions.has(realm))
        .map(({ field, row, value }): Row => {
          const place = { file, unit: 'user', row } as const
          if (field === 'users') return keycloakUser(value, place, unverified)
          const detail = 'The user is kept in an outside store, such as LDAP. Import that store as CSV.'
          return { kind: 'rejected', place, code: 'federated_user', detail, who: String(Object(value).id) }
        })
    }
  }
})
