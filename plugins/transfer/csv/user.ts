import { readForeignHash } from '../../password/foreign-hashes.ts'
import { BadCell, holdsSomething, readFlag, readFlagOrMoment, readMoment } from '../import/cells.ts'
import type { Note, Place, ReaderOptions, Row, UserRow } from '../import/rows.ts'
import { untilConfirmed } from '../import/unverified.ts'
import type { Column } from './columns.ts'
import type { Layout } from './layout.ts'

const NOTHING = /^(null|\\N|nil|none|nan|n\/a|#n\/a|na|-)?$/i
/** The default roles that Supabase and Better Auth give to every user. */
const STOCK_ROLE = /^(authenticated|user)$/

/** What a spreadsheet makes of a number: 1001.0, 1.23457E+11 or 1.001.000. Digits may be lost, so it is not undone. */
const REWRITTEN_NUMBER = /^-?(\d+[.,]\d+(e[+-]?\d+)?|\d+e\+\d+|\d{1,3}([., ]\d{3})+([.,]\d+)?)$/i

function cellAt(record: string[], index: number | undefined): string | undefined {
  const value = index === undefined ? undefined : record[index]?.trim()
  return value === undefined || NOTHING.test(value) ? undefined : value
}

export const cellOf = (record: string[], layout: Layout, column: Column): string | undefined =>
  cellAt(record, layout.columns[column]?.[0])

function readUser(record: string[], layout: Layout, place: Place, { dateOrder, unverified }: ReaderOptions): Row {
  const cell = (column: Column): string | undefined => cellOf(record, layout, column)
  const name = (column: Column): string => layout.header[layout.columns[column]?.[0] ?? 0] ?? column
  const any = (column: Column, says: (value: string | undefined, name: string) => boolean): boolean =>
    layout.columns[column]?.some((index) => says(cellAt(record, index), layout.header[index] ?? column)) ?? false
  const flag = (column: Column): boolean => any(column, readFlagOrMoment)
  const ahead = (column: Column): boolean =>
    any(column, (value, name) => value === 'infinity' || Number(readMoment(value, name, dateOrder)) > Date.now())

  const [id, email, hash, role, provider] = [cell('id'), cell('email'), cell('hash'), cell('role'), cell('provider')]
  const status = cell('status')?.toLowerCase() ?? 'active'
  if (!/^(active|enabled|disabled|inactive|banned|blocked|suspended|locked|deleted)$/.test(status)) {
    throw new BadCell(`${name('status')} must be active, disabled or deleted.`)
  }
  if (flag('anonymous')) {
    return { kind: 'skipped', place, who: id, code: 'anonymous', detail: 'A guest, who has no address of their own.' }
  }
  if (id && id.length <= 35 && REWRITTEN_NUMBER.test(id)) {
    const detail = `The id "${id}" looks like a number that a spreadsheet rewrote. Export again, with the ids as text.`
    return { kind: 'rejected', place, who: email, code: 'invalid_id', detail }
  }
  if (flag('deleted') || status === 'deleted') {
    const notes = [{ code: 'deleted', detail: 'Deleted in the source: only the id is kept, so that nobody gets it.' }]
    return { kind: 'user', place, id, emailVerified: false, status: 'deleted', notes }
  }
  const password = hash ? readForeignHash(hash) : {}
  if ('problem' in password) {
    return {
      kind: 'rejected',
      place,
      who: email ?? id,
      code: 'unusable_hash',
      detail: `The password hash ${password.problem}.`,
    }
  }

  const bannedForNow = ahead('bannedUntil') || (flag('banned') && ahead('banExpires'))
  const disabled =
    bannedForNow ||
    (flag('banned') && !cell('banExpires')) ||
    flag('disabled') ||
    !/^(active|enabled)$/.test(status) ||
    any('enabled', (value, name) => !readFlag(value, name))

  const notes: Note[] = []
  if (bannedForNow) notes.push({ code: 'disabled', detail: 'The ban does not end by itself here.' })
  if (role && !STOCK_ROLE.test(role)) notes.push({ code: 'roles', detail: `Roles do not move: ${role}.` })
  if (provider && provider !== 'credential') {
    notes.push({
      code: 'federated_identity',
      detail: `Signing in through another provider does not move: ${provider}.`,
    })
  }
  const row: UserRow = {
    kind: 'user',
    place,
    id,
    email,
    emailVerified: flag('verified'),
    status: disabled ? 'disabled' : 'active',
    createdAt: readMoment(cell('createdAt'), name('createdAt'), dateOrder),
    strandedFactors: flag('secondFactor') || any('factorSecret', holdsSomething) ? ['otp'] : undefined,
    notes,
    ...password,
  }
  if (unverified ? unverified === 'reset' : layout.demandsConfirmation) return untilConfirmed(row)
  if (!unverified && layout.columns.verified && !row.emailVerified && hash && !disabled) {
    const detail = 'Can sign in with an unverified address. If the source refused that, add --unverified reset.'
    notes.push({ code: 'unverified', detail })
  }
  return row
}

export function csvUser(record: string[], layout: Layout, place: Place, options: ReaderOptions): Row {
  try {
    return readUser(record, layout, place, options)
  } catch (error) {
    if (!(error instanceof BadCell)) throw error
    return { kind: 'rejected', place, who: cellOf(record, layout, 'email'), code: 'bad_value', detail: error.message }
  }
}
