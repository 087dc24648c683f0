import { BadCell } from '../import/cells.ts'
import { foreignProfile } from '../import/profile.ts'
import type { Note, UserRow } from '../import/rows.ts'
import type { Column } from './columns.ts'
import { isAddress, type Layout } from './layout.ts'
import { readList } from './lists.ts'

/** Only these exact spellings mean "no value" in a name: there are people called Nan, Na and Null. */
const NO_NAME = /^(NULL|null|\\N|None|NaN|#?N\/A|n\/a|-)?$/
/** The database role that Supabase gives to every user. */
const STOCK_ROLE = 'authenticated'

/** Reads the columns that say who a user is and which roles and groups they have. */
export function readProfile(
  record: string[],
  { columns, header }: Layout,
  notes: Note[],
): Pick<UserRow, 'profile' | 'roles' | 'groups'> {
  function at(index: number): string | undefined {
    const value = record[index]?.trim() ?? ''
    if (value.includes('\uFFFD')) throw new BadCell(`${header[index]} is not in UTF-8. Save the file as UTF-8.`)
    return NO_NAME.test(value) ? undefined : value
  }
  const text = (column: Column): string | undefined => columns[column]?.map(at).find(Boolean)
  const list = (column: Column): string[] | undefined =>
    columns[column]?.flatMap((index) => readList(at(index), header[index] ?? column))

  const username = text('username')
  if (username && !columns.email && isAddress(username)) {
    const detail =
      'The username looks like an address, but gets no mail. If it is one, read its column as email with --column.'
    notes.push({ code: 'no_address', detail })
  }
  const names = { name: text('name'), givenName: text('givenName'), familyName: text('familyName') }
  return {
    profile: foreignProfile({ username, ...names, locale: text('locale') }, notes),
    roles: list('roles')
      ?.filter((name) => name !== STOCK_ROLE)
      .map((name) => ({ name })),
    groups: list('groups'),
  }
}
