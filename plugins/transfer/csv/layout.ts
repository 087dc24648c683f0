import { parse } from 'csv-parse/sync'
import { BadFile, type ReaderOptions } from '../import/rows.ts'
import { type Columns, columnOf, readHeader } from './columns.ts'

export interface Layout extends Columns {
  /** Absent for a file with one JSON object a line. */
  delimiter?: string
  /** How many records come before the data. */
  preamble: number
  /** Empty for a bare list of addresses. */
  header: string[]
}

export const DIALECT = {
  bom: true,
  relax_column_count: true,
  relax_quotes: true,
  record_delimiter: ['\r\n', '\n', '\r'],
}

export const isAddress = (cell: string): boolean => /^[^\s@,;|]+@[^\s@,;|]+$/.test(cell.trim())

export const namesUsers = (header: string[], options: ReaderOptions): boolean =>
  header.some((name) => /^(email|username)$/.test(columnOf(name, options) ?? ''))

/** Finds the delimiter and the header together, in the start of a file: the pair that names the most columns wins. */
export function findLayout(file: string, start: Buffer, options: ReaderOptions): Layout {
  const known = (header: string[]): number => header.filter((name) => columnOf(name, options)).length
  const readings = [',', ';', '\t', '|'].map((delimiter) => ({
    delimiter,
    records: parse(start, { ...DIALECT, delimiter, to: 50, skip_records_with_error: true }),
  }))
  const [best] = readings
    .flatMap(({ delimiter, records }) => records.map((header, index) => ({ delimiter, header, preamble: index + 1 })))
    .filter(({ header }) => namesUsers(header, options) && !header.some(isAddress))
    .sort((a, b) => known(b.header) - known(a.header))

  if (best) return { ...best, ...readHeader(file, best.header, best.preamble, options) }

  for (const { delimiter, records } of readings) {
    const first = records.find((record) => record.some(isAddress))
    if (first?.filter((cell) => cell.trim()).length !== 1) continue
    const columns = { email: [first.findIndex(isAddress)] }
    return { delimiter, preamble: 0, header: [], columns, ignored: [], demandsConfirmation: false }
  }
  const complaint =
    'it has no column named "email" or "username", and is not a bare list of addresses. Add a header or --column NAME=email, and save it as CSV in UTF-8.'
  throw new BadFile(file, complaint, 'line 1')
}
