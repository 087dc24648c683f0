import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { isFields } from '../platform/json.ts'
import { languageTag } from '../platform/setting-types.ts'
import { SettingsError } from '../platform/settings.ts'
import type { Catalogue } from './built-in.ts'
import { parametersOf } from './icu.ts'

/** Runs a step, and puts `context` before the message of its error. */
function explained<Result>(context: string, step: () => Result): Result {
  try {
    return step()
  } catch (error) {
    throw new Error(`${context} (${(error as Error).message.replace(/[\s\p{Cc}]+/gu, ' ')})`)
  }
}

/** UTF-8, or UTF-16 with a byte-order mark, which Windows PowerShell writes. The decoder drops the mark. */
function decode(bytes: Buffer): string {
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8'
  return new TextDecoder(encoding, { fatal: true }).decode(bytes)
}

function readFile(path: string): Record<string, unknown> {
  const bytes = explained('cannot be read', () => readFileSync(path))
  const text = explained('must be saved as UTF-8', () => decode(bytes))
  const parsed: unknown = explained('is not valid JSON', () => JSON.parse(text))
  if (!isFields(parsed)) throw new Error('must hold one object of ids and messages')
  return parsed
}

function checkMessage(message: unknown, locale: string, english: string | undefined): void {
  if (english === undefined) throw new Error('is not the id of a message')
  if (typeof message !== 'string' || !message.trim()) throw new Error('must be a string that is not empty')
  const known = parametersOf(english, 'en')
  for (const [name, { isDate }] of explained('is not a valid ICU message', () => parametersOf(message, locale))) {
    const offered = [...known.keys()].map((other) => `{${other}}`).join(', ') || 'none'
    if (!known.has(name)) throw new Error(`has no parameter {${name}}; it has ${offered}`)
    if (isDate && !known.get(name)?.isDate) throw new Error(`formats {${name}} as a date, which it is not`)
  }
}

/** Reads MESSAGES_DIR into a catalogue for each locale. The error lists every fault, with its file and id. */
export function readOperatorFiles(folder: string, english: Catalogue): Map<string, Catalogue> {
  const catalogues = new Map<string, Catalogue>()
  const problems: string[] = []
  function check(subject: string, step: () => void): void {
    try {
      step()
    } catch (error) {
      problems.push(`${subject} ${(error as Error).message}.`)
    }
  }

  function add(path: string, tag: string): void {
    const locale = explained('is not named after a language', () => languageTag(tag))
    if (catalogues.has(locale)) throw new Error(`is a second file for ${locale}`)
    const messages = readFile(path)
    for (const [id, message] of Object.entries(messages)) {
      const original = Object.hasOwn(english, id) ? english[id] : undefined
      check(`${path}: ${JSON.stringify(id)}`, () => checkMessage(message, locale, original))
    }
    catalogues.set(locale, messages as Catalogue)
  }

  check('MESSAGES_DIR', () => {
    for (const name of explained('cannot be read', () => readdirSync(folder)).sort()) {
      // Editors, macOS and Kubernetes leave hidden files of their own in a folder.
      const [, tag] = /^([^.].*)\.json$/i.exec(name) ?? []
      const path = join(folder, name)
      if (tag) check(path, () => add(path, tag))
    }
  })
  if (problems.length > 0) throw new SettingsError(problems)
  return catalogues
}
