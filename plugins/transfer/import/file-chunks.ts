import { createReadStream } from 'node:fs'
import { BadFile } from './rows.ts'

/** The most that one row or one user may take in a file. Parsed, it can need thirty times as much memory. */
export const MAX_ROW_MB = 4
export const MAX_ROW_BYTES = MAX_ROW_MB * 1024 * 1024

const COMPLAINTS: Record<string, string> = {
  ENOENT: 'there is no such file.',
  EACCES: 'this user may not read it.',
  EISDIR: 'it is a directory. Name the files in it.',
}

/** Chunks are small, so that parsing one never keeps the database waiting for long. */
export async function* chunksOf(file: string): AsyncGenerator<Buffer> {
  try {
    yield* createReadStream(file)
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException
    throw new BadFile(file, COMPLAINTS[code] ?? message)
  }
}
