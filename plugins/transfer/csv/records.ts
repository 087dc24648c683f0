import { parse } from 'csv-parse'
import { chunksOf, MAX_ROW_BYTES, MAX_ROW_MB } from '../import/file-chunks.ts'
import { BadFile } from '../import/rows.ts'
import { DIALECT } from './layout.ts'

export interface CsvRecord {
  cells: string[]
  /** Counted from 0, empty records included. */
  index: number
  line: number
  lastLine: number
  /** The file ends here, with no line break. */
  unterminated: boolean
  /** Why the line has no cells. */
  unreadable?: string
}

export async function* recordsOf(file: string, delimiter: string): AsyncGenerator<CsvRecord[]> {
  const records: CsvRecord[] = []
  let index = 0
  let line = 1
  let unterminated = false
  // A record's size is counted here, because the parser's `max_record_size` leaves out delimiters.
  let held = 0
  let linesBefore = 0
  let lastBytes: Buffer = Buffer.alloc(0)
  const parser = parse({
    ...DIALECT,
    delimiter,
    // Records are collected here and not read from the stream, which drops its buffered records when it meets an error.
    on_record(cells: string[]) {
      let lastLine = line
      for (const cell of cells) if (cell.includes('\n')) lastLine += cell.split('\n').length - 1
      records.push({ cells, index: index++, line, lastLine, unterminated: false })
      line = lastLine + 1
      held = 0
      linesBefore = parser.info.lines
      return null
    },
  })
  // The callbacks below get the same error.
  parser.on('error', () => {})

  async function* step(action: (done: (error?: unknown) => void) => void): AsyncGenerator<CsvRecord[]> {
    const error = await new Promise(action)
    const last = records.at(-1)
    if (last && !error) last.unterminated = unterminated
    yield records.splice(0)
    if (error) throw new BadFile(file, 'a quote opens and never closes. Is the file cut off?', `line ${line}`)
  }

  for await (const chunk of chunksOf(file)) {
    lastBytes = chunk.subarray(-2)
    held += chunk.length
    yield* step((done) => parser.write(chunk, done))
    if (held > MAX_ROW_BYTES) {
      const advice =
        parser.info.lines > linesBefore + 1 ? 'It spans lines: does a quote never close?' : 'Leave out large columns.'
      throw new BadFile(file, `the row is longer than ${MAX_ROW_MB} MB. ${advice}`, `line ${line}`)
    }
  }
  unterminated = !lastBytes.includes('\n') && !lastBytes.includes('\r')
  yield* step((done) => parser.end(done))
}
