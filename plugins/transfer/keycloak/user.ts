import { type Fields, isFields } from '../../platform/json.ts'
import { BadCell, readFlag, readMoment } from '../import/cells.ts'
import { foreignProfile } from '../import/profile.ts'
import type { Note, Place, Row, UserRow } from '../import/rows.ts'
import { untilConfirmed } from '../import/unverified.ts'
import { keycloakFactors } from './factors.ts'
import { isPlaceholder, keycloakPassword } from './password.ts'

/** What becomes of the password of an unverified user. It is `unknown` if the realm's settings are not at hand. */
export type Unverified = 'allow' | 'reset' | 'unknown'

/** What every user has in a realm that nobody configured. */
const STOCK_ROLES = /^(default-roles-.*|offline_access|uma_authorization|account\/(view-profile|manage-account))$/
const ACTIONS_THAT_MOVE = new Set(['UPDATE_PASSWORD', 'CONFIGURE_TOTP'])
const NO_FACTOR = new Set(['password', 'password-history'])

function text(user: Fields, field: string): string | undefined {
  const value = user[field] ?? ''
  if (typeof value === 'object') throw new BadCell(`"${field}" must be text.`)
  return String(value).trim() || undefined
}

function list(value: unknown): unknown[] {
  return Array.isArray(value) ? value : value === undefined || value === null ? [] : [value]
}

const names = (value: unknown): string[] => list(value).filter((name) => typeof name === 'string')

function notesOn(user: Fields): Note[] {
  const clientRoles = Object.entries(Object(user.clientRoles)).flatMap(([origin, roles]) =>
    names(roles).map((role) => `${origin}/${role}`),
  )
  const roles = [...names(user.realmRoles), ...clientRoles].filter((role) => !STOCK_ROLES.test(role))
  const providers = names(list(user.federatedIdentities).map((identity) => Object(identity).identityProvider))
  const notes: Note[] = []
  const note = (code: string, lead: string, values: string[]): void => {
    if (values.length > 0) notes.push({ code, detail: `${lead}: ${values.join(', ')}.` })
  }
  note('roles', 'Roles do not move', roles)
  note('groups', 'Groups do not move', names(user.groups))
  note(
    'attributes',
    'Attributes do not move',
    Object.keys(Object(user.attributes)).filter((name) => name !== 'locale'),
  )
  note(
    'required_actions',
    'Required actions are not enforced',
    names(user.requiredActions).filter((action) => !ACTIONS_THAT_MOVE.has(action)),
  )
  note('federated_identity', 'Signing in through another provider does not move', providers)
  note('federated_identity', 'The link to a user store does not move', names(user.federationLink))
  if (text(user, 'enabled') === undefined) {
    notes.push({ code: 'disabled', detail: 'Without "enabled" the user is disabled, as in Keycloak.' })
  }
  return notes
}

function readUser(user: Fields, place: Place, who: string | undefined, unverified: Unverified): Row {
  if (user.serviceAccountClientId) {
    const detail = 'A machine account. Make its successor with `keyturn service-accounts create`.'
    return { kind: 'skipped', place, who, code: 'machine_account', detail }
  }
  const email = text(user, 'email')
  const username = text(user, 'username')
  for (const [field, value] of Object.entries({ email, username }))
    if (value && isPlaceholder(value)) throw new BadCell(`"${field}" holds a placeholder. Fill it in.`)

  const credentials = list(user.credentials)
  if (!credentials.every(isFields)) throw new BadCell('"credentials" must be a list of objects.')
  const typeOf = (credential: Fields): string => text(credential, 'type') ?? 'password'
  const credential = credentials.find((one) => typeOf(one) === 'password')
  const password = credential ? keycloakPassword(credential) : {}
  if ('problem' in password)
    return { kind: 'rejected', place, who, code: 'unusable_hash', detail: `The password hash ${password.problem}.` }

  // A kind of credential that is unknown here counts as a factor: an extension may have added it.
  const { factors, stranded, notes } = keycloakFactors(
    credentials.map((one) => ({ type: typeOf(one), credential: one })).filter(({ type }) => !NO_FACTOR.has(type)),
  )
  if (factors.length + stranded.length === 0 && readFlag(text(user, 'totp'), 'totp')) stranded.push('otp')
  notes.push(...notesOn(user))
  const actions = names(user.requiredActions)
  const profile = {
    username,
    givenName: text(user, 'firstName'),
    familyName: text(user, 'lastName'),
    locale: names(Object(user.attributes).locale)[0],
    requireNewPassword:
      actions.includes('UPDATE_PASSWORD') || readFlag(text(credential ?? {}, 'temporary'), 'temporary'),
    requireMultiFactor: actions.includes('CONFIGURE_TOTP'),
  }
  const row: UserRow = {
    kind: 'user',
    place,
    id: text(user, 'id'),
    email,
    profile: foreignProfile(profile, notes),
    emailVerified: readFlag(text(user, 'emailVerified'), 'emailVerified'),
    status: readFlag(text(user, 'enabled'), 'enabled') ? 'active' : 'disabled',
    createdAt: readMoment(text(user, 'createdTimestamp'), 'createdTimestamp'),
    factors,
    strandedFactors: stranded,
    notes,
    ...password,
  }
  if (unverified === 'reset' || actions.includes('VERIFY_EMAIL')) return untilConfirmed(row)
  if (unverified === 'allow' || !email || row.emailVerified || !credential) return row
  const detail =
    "Held back: only the realm's own file says whether the unverified may sign in. Add it, or --unverified."
  return { kind: 'rejected', place, who, code: 'unconfirmed', detail }
}

export function keycloakUser(user: unknown, place: Place, unverified: Unverified): Row {
  if (!isFields(user)) return { kind: 'rejected', place, code: 'bad_value', detail: 'A user must be an object.' }
  const who = names([user.email, user.username, user.id]).find(Boolean)
  try {
    return readUser(user, place, who, unverified)
  } catch (error) {
    if (error instanceof BadCell) return { kind: 'rejected', place, who, code: 'bad_value', detail: error.message }
    throw error
  }
}
