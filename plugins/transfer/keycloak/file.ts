import { JSONParser, TokenType } from '@streamparser/json'
import { chunksOf, MAX_ROW_BYTES, MAX_ROW_MB } from '../import/file-chunks.ts'
import { BadFile } from '../import/rows.ts'

const SETTINGS = ['realm', 'enabled', 'verifyEmail'] as const
const LISTS = ['users', 'federatedUsers'] as const

/** One of a realm's settings, or one of its users. */
export interface Item {
  /** The position in a list of realms. Undefined where the file is a single realm. */
  realm: number | undefined
  field: (typeof SETTINGS | typeof LISTS)[number]
  /** Counted from 1. A setting has 0. */
  row: number
  value: unknown
}

const FIELDS = new Set<unknown>([...SETTINGS, ...LISTS])
/** Far more than groups within groups ever need. The parser keeps every open level in memory. */
const MAX_DEPTH = 200

async function holdsList(file: string): Promise<boolean> {
  for await (const start of chunksOf(file)) return start.toString().trimStart().startsWith('[')
  return false
}

/** Streams an export, holding no more of it than one chunk's users. */
export async function* itemsOf(file: string): AsyncGenerator<Item[]> {
  const [root, realmDepth] = (await holdsList(file)) ? ['$.*', 2] : ['$', 1]
  const paths = [...SETTINGS, ...LISTS.map((list) => `${list}.*`)].map((path) => `${root}.${path}`)
  const parser = new JSONParser({ paths, keepStack: false })
  const items: Item[] = []
  let lastUser = 0
  let lastOffset = -1
  let lastValue: unknown
  let depth = 0
  // The parser holds the whole of a field that is wanted, and only the current token of any other.
  let wanted = false
  let held = 0
  const refuse = (complaint: string): BadFile =>
    new BadFile(file, complaint, `byte ${Math.max(lastOffset, 0)}${lastUser ? `, after user ${lastUser}` : ''}`)

  parser.onToken = ({ token, value, offset }) => {
    lastOffset = offset
    if (token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET) depth++
    else if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) depth--
    else if (token === TokenType.COLON && depth === realmDepth) wanted = FIELDS.has(lastValue)
    if (depth > MAX_DEPTH) throw refuse(`it is nested over ${MAX_DEPTH} levels deep, as no Keycloak export is.`)
    if (!wanted) held = 0
    lastValue = value
  }
  parser.onValue = ({ value, key, stack }) => {
    held = 0
    const path = [...stack.slice(1).map((level) => level.key), key]
    const realm = realmDepth > 1 ? (path.shift() as number) : undefined
    const [field, index] = path as [Item['field'], unknown]
    if (path.length > 1) {
      if (typeof index !== 'number') throw new BadFile(file, `"${field}" must be a list.`)
      lastUser = index + 1
    }
    items.push({ realm, field, row: path.length > 1 ? lastUser : 0, value })
  }

  function* step(action: () => void, complaint: string): Generator<Item[]> {
    try {
      action()
    } catch (error) {
      yield items.splice(0)
      // The parser's own message quotes the file, where it may be a password.
      throw error instanceof BadFile ? error : refuse(complaint)
    }
    yield items.splice(0)
  }

  for await (const chunk of chunksOf(file)) {
    held += chunk.length
    yield* step(() => parser.write(chunk), 'it is not valid JSON in UTF-8 from here on, as a Keycloak export is.')
    if (held > MAX_ROW_BYTES) throw refuse(`one user or value is longer than ${MAX_ROW_MB} MB. Shorten or remove it.`)
  }
  if (!parser.isEnded) yield* step(() => parser.end(), 'the file is cut off. Export or copy it again.')
  if (lastOffset < 0) throw new BadFile(file, 'the file is empty.')
}
