import { parse } from 'csv-parse/sync'
import { BadCell } from '../import/cells.ts'

function jsonList(text: string): unknown[] | undefined {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

function itemsOf(text: string): unknown[] {
  const json = text.startsWith('[') && jsonList(text)
  if (json) return json
  const bracketed = /^(\[.*\]|\{.*\})$/s.test(text)
  const body = bracketed ? text.slice(1, -1) : text
  // A comma is part of a name where something else parts the names, as in `Sales, Europe; Support`.
  const delimiter = !bracketed && /[;|\r\n]/.test(body.replace(/"[^"]*"/g, '')) ? /[;|\r\n]/ : /,/
  const quote = /(^|[,;|])\s*"/.test(body) ? '"' : /^\s*'/.test(body) && "'"
  // Postgres writes the empty side of an outer join as NULL.
  const named = (item: string): boolean => !(bracketed && item.trim() === 'NULL')
  if (!quote) return body.split(delimiter).filter(named)
  const options = { quote, escape: bracketed ? '\\' : quote, trim: true, relax_column_count: true }
  const items = parse(body, { ...options, delimiter: delimiter.test(',') ? ',' : [';', '|'] }).flat()
  // Python writes a name that holds an apostrophe in double quotes, and the others in single ones.
  return items.filter(named).map((item) => item.replace(/^'(.*)'$/s, '$1'))
}

/**
 * Reads a list of names: parted by commas, semicolons, bars or line breaks, or as an array of JSON, Postgres or Python.
 * A space parts nothing, since names have spaces.
 */
export function readList(text: string | undefined, field: string): string[] {
  if (text === undefined) return []
  try {
    const items = itemsOf(text)
    if (items.every((item) => typeof item !== 'object' || item === null) && !/^(\[[^\]]*|\{[^}]*)$/.test(text))
      return items.map((item) => String(item ?? '').trim()).filter(Boolean)
  } catch {
    // It is refused below, since the parser's own message quotes the cell.
  }
  throw new BadCell(`${field} is not a list of names. Write it as admin;editor or as ["admin","editor"].`)
}
