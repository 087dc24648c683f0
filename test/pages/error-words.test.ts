import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { parametersOf } from '../../plugins/messages/icu.ts'
import { PROBLEMS, REASONS } from '../../plugins/platform/errors.ts'
import { ROOT } from '../support/process.ts'

const words = JSON.parse(readFileSync(join(ROOT, 'messages/en/error.json'), 'utf8'))

/** Only an operator, a service or a malformed request meets these. A new code needs words unless it is listed here. */
const NEVER_ON_A_PAGE = [
  'invalid_json',
  'invalid_scope',
  'unsupported_grant_type',
  'invalid_client',
  'method_not_allowed',
  'name_taken',
  'unsupported_media_type',
]

t.test('every code and reason of the server has words, with no parameter that the server does not send', async (t) => {
  const reasons = Object.entries(REASONS).flatMap(([code, texts]) =>
    Object.entries(texts).map(([reason, text]) => [`${code}.${reason}`, text]),
  )
  const codes = Object.keys(PROBLEMS).filter((code) => !NEVER_ON_A_PAGE.includes(code))
  for (const [name, text] of [...codes.map((code) => [code, '']), ...reasons]) {
    const message = words[`error.${name}`]
    t.ok(message, name)
    // The page itself supplies `when` and `url`.
    const asked = [...parametersOf(message ?? '', 'en').keys()].filter((name) => !['when', 'url'].includes(name))
    for (const parameter of asked) t.match(text, `{${parameter}}`, `${name} has ${parameter}`)
  }
})

t.test('every code that the client or the kit makes up has words', async (t) => {
  const folder = join(ROOT, 'browser')
  const sources = readdirSync(folder, { recursive: true }).filter((name) => /^(client|pages.kit).*\.tsx?$/.test(name))
  const code = sources.map((name) => readFileSync(join(folder, name), 'utf8')).join('\n')
  const found = [...code.matchAll(/(?:\bown\(\s*|\{ code: |\.code \?\? )'(\w+)'/g)].map((match) => match[1])
  t.ok(['network', 'cookie_blocked', 'unexpected_response', 'unconfirmed'].every((name) => found.includes(name)))
  for (const name of new Set(found)) t.ok(words[`error.${name}`], name)
})
