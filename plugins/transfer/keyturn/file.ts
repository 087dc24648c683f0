import { type Fields, parseFields } from '../../platform/json.ts'
import { linesOf } from '../import/file-chunks.ts'
import { BadFile } from '../import/rows.ts'
import { deriveKey, type FileKey, FORMAT, unseal, VERSION } from './envelope.ts'
import type { HeaderRecord, SectionBlock, SubjectRecord } from './export-format.ts'

const MAX_LINE = 64 * 1024 * 1024
const NOT_OURS = 'is not a Keyturn export. Check --from.'

/**
 * A valid line has only a few fields. One with very many fields or levels is not parsed, since it could exhaust memory.
 */
const fieldsOf = (line: string): Fields => (line.split(/[[{,]/, 100).length < 100 && parseFields(line)) || {}

async function openHeader(
  file: string,
  text: string,
  passphrase: string | undefined,
): Promise<{ key: FileKey; header: HeaderRecord }> {
  const { format, version, salt, check } = fieldsOf(text)
  if (format !== FORMAT)
    throw new BadFile(file, text.startsWith(`{"format":"${FORMAT}"`) ? 'is cut off or damaged.' : NOT_OURS, 'line 1')
  if (version !== 1 && version !== VERSION)
    throw new BadFile(
      file,
      `has format version ${Number(version)}; this release reads up to ${VERSION}. Upgrade Keyturn.`,
    )
  if (!passphrase) throw new BadFile(file, 'is encrypted. Set EXPORT_PASSPHRASE or EXPORT_PASSPHRASE_FILE.')
  const key = { key: await deriveKey(passphrase, String(salt)), version }
  const header = unseal(key, 'check', 1, check) as HeaderRecord | undefined
  if (header) return { key, header }
  throw new BadFile(file, 'does not open with this passphrase: EXPORT_PASSPHRASE is wrong, or line 1 was altered.')
}

/** Each block is authenticated before it is given out. Only a file that reaches its end marker ends without an error. */
export async function* openExport(
  file: string,
  passphrase: string | undefined,
  onHeader?: (header: HeaderRecord) => void,
): AsyncGenerator<SubjectRecord[] | SectionBlock> {
  let key: FileKey | undefined
  let line = 0
  let ended = false
  for await (const raw of linesOf(file, MAX_LINE)) {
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
    const fields = fieldsOf(text)
    const part = fields.end ? 'end' : fields.section ? 'section' : 'subjects'
    const opened = unseal(key, part, line, fields[part])
    if (!opened) throw new BadFile(file, 'is cut off or was altered. Copy or export it again.', place)
    if (part === 'end') ended = true
    else yield opened as SubjectRecord[] | SectionBlock
  }
  if (!key) throw new BadFile(file, 'is empty.')
  if (!ended) throw new BadFile(file, 'is cut off: the end marker is missing. Copy or export it again.', `line ${line}`)
}
