import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import ts from 'typescript'
import { BUILT_IN_LOCALES, readBuiltIn } from '../../plugins/messages/built-in.ts'
import { parametersOf } from '../../plugins/messages/icu.ts'
import { ROOT } from '../support/process.ts'

const list = (folder) => readdirSync(join(ROOT, folder), { recursive: true }).sort()
const read = (...path) => readFileSync(join(ROOT, ...path), 'utf8')
const names = (message, locale = 'en') => [...parametersOf(message, locale).keys()].sort().join()
const english = readBuiltIn('en')
const areas = list('messages/en').map((file) => file.replace('.json', ''))

t.test('every language has the English ids, each once, with the same parameters', async (t) => {
  t.same(readdirSync(join(ROOT, 'messages')).sort(), BUILT_IN_LOCALES.toSorted())
  const faults = []
  for (const locale of BUILT_IN_LOCALES) {
    const messages = readBuiltIn(locale)
    for (const id of new Set([...Object.keys(english), ...Object.keys(messages)])) {
      if (!messages[id]?.trim()) faults.push(`${locale} lacks ${id}`)
      else if (!english[id]) faults.push(`${locale} has the extra ${id}`)
      else if (names(messages[id], locale) !== names(english[id])) faults.push(`${locale} ${id} has other parameters`)
    }
    for (const file of list(`messages/${locale}`)) {
      const ids = [...read('messages', locale, file).matchAll(/^ {2}"(.*?)":/gm)].map(([, id]) => id)
      const misplaced = ids.filter((id, at) => !id.startsWith(file.replace(/json$/, '')) || ids.indexOf(id) < at)
      faults.push(...misplaced.map((id) => `${locale}/${file} has ${id} twice or outside its area`))
    }
  }
  t.same(faults, [])
})

/** The ids that an argument can stand for, where the source spells them out. */
function idsOf(node) {
  if (ts.isConditionalExpression(node)) return [...idsOf(node.whenTrue), ...idsOf(node.whenFalse)]
  return ts.isStringLiteralLike(node) ? [node.text] : []
}

/** The names in an object literal, or undefined if they are known only at run time. */
function keysOf(node) {
  if (!node) return []
  if (!ts.isObjectLiteralExpression(node) || node.properties.some(ts.isSpreadAssignment)) return undefined
  return node.properties.map(({ name }) => name.text)
}

function findUses() {
  const uses = { calls: [], strings: new Set(), patterns: [] }
  const files = ['plugins/mail', 'browser/pages', 'routes/pages'].flatMap((folder) =>
    list(folder).flatMap((file) => (/\.tsx?$/.test(file) ? [join(folder, file)] : [])),
  )
  for (const file of files) {
    const visit = (node) => {
      if (ts.isStringLiteralLike(node)) uses.strings.add(node.text)
      if (ts.isTemplateExpression(node) && areas.some((area) => node.head.text.startsWith(`${area}.`))) {
        const parts = [node.head, ...node.templateSpans.map(({ literal }) => literal)]
        uses.patterns.push(new RegExp(`^${parts.map(({ text }) => text.replaceAll('.', '\\.')).join('.+')}$`))
      }
      if (ts.isCallExpression(node) && (node.expression.name ?? node.expression).text === 't') {
        const [id, params] = node.arguments
        uses.calls.push({ file, ids: idsOf(id), given: keysOf(params) })
      }
      ts.forEachChild(node, visit)
    }
    visit(ts.createSourceFile(file, read(file), ts.ScriptTarget.Latest))
  }
  return uses
}
const { calls, strings, patterns } = findUses()

t.test('every call names a message, and gives exactly its parameters', async (t) => {
  t.ok(calls.length > 40)
  const faults = calls.flatMap(({ file, ids, given }) => {
    const missing = ids.filter((id) => !english[id])
    if (missing.length > 0) return missing.map((id) => `${file}: there is no ${id}`)
    if (!given || ids.length === 0) return []
    const needed = [...new Set(ids.flatMap((id) => [...parametersOf(english[id], 'en').keys()]))].sort()
    return `${needed}` === `${given.sort()}` ? [] : [`${file}: ${ids} takes {${needed}}, but is given {${given}}`]
  })
  t.same(faults, [])
})

t.test('every message is used', async (t) => {
  t.same(
    Object.keys(english).filter((id) => !strings.has(id) && !patterns.some((pattern) => pattern.test(id))),
    [],
  )
})
