import { chunksOf } from '../import/file-chunks.ts'
import { BadFile, type Reader, type ReaderOptions, type Row } from '../import/rows.ts'
import { ownersFirst } from '../import/unverified.ts'
import { type Column, DESCRIPTIVE, sameColumn } from './columns.ts'
import { holdsJsonLines, jsonLayout, jsonRecords } from './json-lines.ts'
import { findLayout, isAddress, type Layout } from './layout.ts'
import { type CsvRecord, recordsOf } from './records.ts'
import { cellOf, csvUser } from './user.ts'

async function layoutOf(file: string, options: ReaderOptions): Promise<Layout> {
  for await (const start of chunksOf(file))
    return holdsJsonLines(start) ? jsonLayout(file, options) : findLayout(file, start, options)
  throw new BadFile(file, 'the file is empty.')
}

/**
 * Says why a row's cells may not line up with the header. Such a row is rejected, since a missing cell might hold a
 * ban.
 */
function misshapen(
  { cells, line, lastLine }: CsvRecord,
  { header, columns, delimiter = ',' }: Layout,
): string | undefined {
  const width = header.length || (columns.email?.[0] ?? 0) + 1
  const holdsRow = (text: string): boolean =>
    text.split(delimiter).length >= width && text.split(delimiter).some(isAddress)
  if (lastLine > line && cells.some((cell) => cell.split('\n').slice(1).some(holdsRow))) {
    return `A stray quote joins lines ${line} to ${lastLine}. None of them is imported.`
  }
  // A lone cell that is no address is more likely a footer, such as `(3 rows)`, than a username.
  const optional = cells.length > 1 || cells.some(isAddress) ? DESCRIPTIVE : []
  const wrong =
    cells.length > width
      ? cells.slice(width).some((cell) => cell.trim())
      : cells.length < width &&
        Object.entries(columns).some(
          ([column, indexes]) => !optional.includes(column as Column) && indexes.some((index) => index >= cells.length),
        )
  return wrong ? `The row has ${cells.length} cells, where ${width} are expected.` : undefined
}

function rowOf(file: string, record: CsvRecord, layout: Layout, options: ReaderOptions): Row | undefined {
  const { cells, index, line } = record
  const place = { file, unit: 'line', row: line } as const
  if (record.unreadable) return { kind: 'rejected', place, code: 'bad_row', detail: record.unreadable }
  if (index < layout.preamble) {
    const who = cells.find(isAddress)
    if (who) return { kind: 'rejected', place, who, code: 'bad_row', detail: 'The row is above the header.' }
    if (index < layout.preamble - 1 || layout.ignored.length === 0) return undefined
    return { kind: 'note', place, code: 'ignored_columns', detail: `Not read: ${layout.ignored.join(', ')}.` }
  }
  // Files that were joined end to end repeat their header.
  if (cells.every((cell, column) => !cell.trim() || cell.trim() === layout.header[column]?.trim())) return undefined
  const detail = misshapen(record, layout)
  if (detail) return { kind: 'rejected', place, who: cells.find(isAddress), code: 'bad_row', detail }
  return csvUser(cells, layout, place, options)
}

async function* readFile(file: string, layout: Layout, options: ReaderOptions): AsyncGenerator<Row[]> {
  const isSocial = ({ cells, index }: CsvRecord): boolean =>
    index >= layout.preamble && (cellOf(cells, layout, 'provider') ?? 'credential') !== 'credential'
  // A Better Auth export has a row for each provider of a user. The file is read twice, so that rows with a password
  // come first.
  for (const social of layout.columns.provider === undefined ? [false] : [false, true]) {
    for await (const records of layout.delimiter
      ? recordsOf(file, layout.delimiter)
      : jsonRecords(file, layout.header)) {
      const last = records.at(-1)
      const cut = last?.unterminated && last.cells.length < layout.header.length && last.cells.join('').trim()
      yield records
        .slice(0, cut ? -1 : undefined)
        .filter((record) => isSocial(record) === social)
        .flatMap((record) => rowOf(file, record, layout, options) ?? [])
      if (cut) throw new BadFile(file, 'the file ends in the middle of a row. Is it cut off?', `line ${last.line}`)
    }
  }
}

export const readCsv: Reader = ownersFirst(async function* (paths, options) {
  // A wrong file among several is found before anything is imported.
  const layouts = new Map<string, Layout>()
  for (const file of paths) layouts.set(file, await layoutOf(file, options))
  const names = [...layouts.values()].flatMap(({ header }) => header)
  for (const named of [...(options.column ?? []).map(([theirs]) => theirs), ...(options.ignoreColumn ?? [])]) {
    if (!names.some((name) => sameColumn(name, named)))
      throw new BadFile(paths.join(', '), `no column is named "${named}".`)
  }
  for (const [file, layout] of layouts) yield* readFile(file, layout, options)
})
