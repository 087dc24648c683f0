import { createReadStream } from 'node:fs'
import { StringDecoder } from 'node:string_decoder'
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

/** Unlike `readline`, it gives up on a huge file that has no line breaks: a line of over `max` characters is the last. */
export async function* linesOf(file: string, max: number): AsyncGenerator<string> {
  const decoder = new StringDecoder()
  let rest = ''
  for await (const chunk of chunksOf(file)) {
    const lines = decoder.write(chunk).split('\n')
    lines[0] = rest + lines[0]
    rest = lines.pop() ?? ''
    yield* lines
    if (rest.length > max) break
  }
  yield rest
}
