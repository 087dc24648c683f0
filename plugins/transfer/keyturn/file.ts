import { createReadStream } from 'node:fs'
import { type Fields, parseFields } from '../../platform/json.ts'
import { BadFile } from '../import/rows.ts'
import { deriveKey, FORMAT, unseal, VERSION } from './envelope.ts'
import type { HeaderRecord, SubjectRecord } from './export-format.ts'

const MAX_LINE = 64 * 1024 * 1024
const NOT_OURS = 'is not a Keyturn export. Check --from.'

/**
 * A valid line has only a few fields. One with very many fields or levels is not parsed, since it could exhaust memory.
 */
const fieldsOf = (line: string): Fields => (line.split(/[[{,]/, 100).length < 100 && parseFields(line)) || {}

/** Unlike `readline`, it gives up on a huge file of another kind that has no line breaks. */
async function* linesOf(file: string): AsyncGenerator<string> {
  let rest = ''
  try {
    for await (const chunk of createReadStream(file, 'utf8')) {
      const lines = (chunk as string).split('\n')
      lines[0] = rest + lines[0]
      rest = lines.pop() ?? ''
      yield* lines
      if (rest.length > MAX_LINE) break
    }
  } catch (error) {
    throw new BadFile(file, `cannot be read (${(error as NodeJS.ErrnoException).code}).`)
  }
  yield rest
}

async function openHeader(
  file: string,
  text: string,
  passphrase: string | undefined,
): Promise<{ key: Buffer; header: HeaderRecord }> {
  const { format, version, salt, check } = fieldsOf(text)
  if (format !== FORMAT)
    throw new BadFile(file, text.startsWith(`{"format":"${FORMAT}"`) ? 'is cut off or damaged.' : NOT_OURS, 'line 1')
  if (version !== VERSION)
    throw new BadFile(file, `has format version ${Number(version)}; this release reads ${VERSION}. Upgrade Keyturn.`)
  if (!passphrase) throw new BadFile(file, 'is encrypted. Set EXPORT_PASSPHRASE or EXPORT_PASSPHRASE_FILE.')
  const key = await deriveKey(passphrase, String(salt))
  const header = unseal(key, 'check', 1, check) as HeaderRecord | undefined
  if (header) return { key, header }
  throw new BadFile(file, 'does not open with this passphrase: EXPORT_PASSPHRASE is wrong, or line 1 was altered.')
}

/** Each block is authenticated before it is given out. Only a file that reaches its end marker ends without an error. */
export async function* openExport(
  file: string,
  passphrase: string | undefined,
  onHeader?: (header: HeaderRecord) => void,
): AsyncGenerator<SubjectRecord[]> {
  let key: Buffer | undefined
  let line = 0
  let ended = false
  for await (const raw of linesOf(file)) {
    // Trimming also drops a byte-order mark or a carriage return that the file gained on its way.
    const text = raw.trim()
    if (!text) continue
    const place = `line ${++line}`
    if (ended) throw new BadFile(file, 'goes on after its end marker.', place)
    if (!key) {
      const opened = await openHeader(file, text, passphrase)
      key = opened.key
      onHeader?.(opened.header)
      continue
    }
    const { subjects, end } = fieldsOf(text)
    const opened = end ? unseal(key, 'end', line, end) : unseal(key, 'subjects', line, subjects)
    if (!opened) throw new BadFile(file, 'is cut off or was altered. Copy or export it again.', place)
    if (end) ended = true
    else yield opened as SubjectRecord[]
  }
  if (!key) throw new BadFile(file, 'is empty.')
  if (!ended) throw new BadFile(file, 'is cut off: the end marker is missing. Copy or export it again.', `line ${line}`)
}
