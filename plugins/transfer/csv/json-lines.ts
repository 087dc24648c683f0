import { type Fields, isFields, parseFields } from '../../platform/json.ts'
import { linesOf, MAX_ROW_BYTES, MAX_ROW_MB } from '../import/file-chunks.ts'
import { BadFile, type ReaderOptions } from '../import/rows.ts'
import { readHeader } from './columns.ts'
import { type Layout, namesUsers } from './layout.ts'
import type { CsvRecord } from './records.ts'

const MAX_COLUMNS = 1000
const RECORDS_AT_ONCE = 500

export const holdsJsonLines = (start: Buffer): boolean => /^\s*\{/.test(start.toString('utf8', 0, 1000))

/** Auth0's user id is `auth0|` and the database's id, unless the user was once imported there with an id of their own. */
function withAuth0Id(user: Fields): Fields {
  const { _id, alt_id: own, ...rest } = user
  const isAuth0 = isFields(_id) && ('connection' in user || 'tenant' in user)
  return isAuth0 ? { _id: `auth0|${cellFor(own) || cellFor(_id)}`, ...rest } : user
}

/** MongoDB, from which Auth0 exports, wraps ids and dates in an object. */
function cellFor(value: unknown): string {
  const plain = isFields(value) ? (value.$oid ?? value.$date ?? value) : (value ?? '')
  if (typeof plain !== 'object') return String(plain)
  try {
    return Object.keys(plain).length > 0 ? JSON.stringify(plain) : ''
  } catch {
    // It is nested too deeply to write, and no column takes such a value.
    return '[\n'
  }
}

async function* usersOf(file: string): AsyncGenerator<{ line: number; user: Fields | undefined }> {
  let line = 0
  for await (const text of linesOf(file, MAX_ROW_BYTES)) {
    line++
    if (text.length > MAX_ROW_BYTES) throw new BadFile(file, `the row is longer than ${MAX_ROW_MB} MB.`, `line ${line}`)
    if (!text.trim()) continue
    const user = parseFields(text.trim())
    yield { line, user: user && withAuth0Id(user) }
  }
}

/** The header is made of the fields of all lines, since a field such as `blocked` may be in only one. */
export async function jsonLayout(file: string, options: ReaderOptions): Promise<Layout> {
  const fields = new Set<string>()
  for await (const { line, user } of usersOf(file)) {
    for (const field of Object.keys(user ?? {})) fields.add(field)
    if (fields.size > MAX_COLUMNS) throw new BadFile(file, `it has over ${MAX_COLUMNS} fields.`, `line ${line}`)
  }
  const header = [...fields]
  if (namesUsers(header, options)) return { header, preamble: 1, ...readHeader(file, header, 1, options) }
  throw new BadFile(file, 'it is JSON, but not one object a line with "email" or "username". Check --from.', 'line 1')
}

/** Gives the header and then each line as the record of a table. */
export async function* jsonRecords(file: string, header: string[]): AsyncGenerator<CsvRecord[]> {
  const records: CsvRecord[] = [{ cells: header, index: 0, line: 1, lastLine: 1, unterminated: false }]
  for await (const { line, user } of usersOf(file)) {
    const cells = user ? header.map((field) => (Object.hasOwn(user, field) ? cellFor(user[field]) : '')) : []
    const record: CsvRecord = { cells, index: line, line, lastLine: line, unterminated: false }
    if (!user) record.unreadable = 'The line is not a whole JSON object. Is the file cut off?'
    if (records.push(record) >= RECORDS_AT_ONCE) yield records.splice(0)
  }
  yield records
}
