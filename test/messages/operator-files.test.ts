import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { createMessages } from '../../plugins/messages/messages.ts'
import { settingsFromOptions } from '../../plugins/platform/settings.ts'
import { newEmail, newStore, SECRETS, startApp, tempDir } from '../support/app.ts'
import { keyturn } from '../support/process.ts'

const SUBJECT = 'mail.password_reset.subject'
const BODY = 'mail.password_reset.body'
const FOOTER = 'mail.password_reset.footer'

function folder(t, files) {
  const path = tempDir(t)
  for (const [name, content] of Object.entries(files)) {
    writeFileSync(join(path, name), content.constructor === Object ? JSON.stringify(content) : content)
  }
  return path
}
const load = async (options) => createMessages({ settings: settingsFromOptions(options) })

t.test('a file adds a language, whose gaps English fills, and mail goes out in it', async (t) => {
  const messagesDir = folder(t, {
    'it.json': { [SUBJECT]: 'Reimposta\nla password di {product}' },
    'en.json': { [BODY]: 'Pick <one>.' },
    '._it.json': 'not JSON',
    'README.md': 'notes',
  })
  const k = await startApp(t, { messagesDir, defaultLocale: 'it' })
  const to = newEmail()
  await k.app.db.transaction((tx) => k.app.mailer.queue(tx, { kind: 'password_reset', to, token: 'x' }))
  t.match(await k.mailTo(to), [
    { subject: 'Reimposta la password di Keyturn', text: 'Pick <one>.', html: /lang="it".*Pick &#60;one/s },
  ])
})

t.test('rewording touches one language, and a regional variant builds on its language', async (t) => {
  const { catalogue, locales } = await load({
    messagesDir: folder(t, { 'de.json': { [BODY]: 'Hallo' }, 'de_ch.json': { [FOOTER]: 'Grüezi' } }),
  })
  t.same(locales.slice(6), ['de-CH'])
  t.match(catalogue('de-CH', ['mail']), { [SUBJECT]: 'Setzen Sie', [BODY]: 'Hallo', [FOOTER]: 'Grüezi' })
  t.match(catalogue('de', ['mail']), { [BODY]: 'Hallo', [FOOTER]: 'Falls Sie' })
  t.match(catalogue('fr', ['mail']), { [BODY]: 'Ouvrez' })
  t.same(catalogue('de', ['mai']), {})
})

t.test('a byte-order mark is fine', async (t) => {
  const text = `\ufeff${JSON.stringify({ [BODY]: 'Grüße' })}`
  for (const bytes of [Buffer.from(text), Buffer.from(text, 'utf16le'), Buffer.from(text, 'utf16le').swap16()]) {
    const { catalogue } = await load({ messagesDir: folder(t, { 'de.json': bytes }) })
    t.equal(catalogue('de', ['mail'])[BODY], 'Grüße')
  }
})

t.test('a fault is refused with its file and id', async (t) => {
  for (const [content, complaint] of [
    [{ 'mail.nope': 'x' }, '"mail.nope" is not the id of a message'],
    [{ toString: 'x' }, '"toString" is not the id of a message'],
    [{ [SUBJECT]: '{product' }, `"${SUBJECT}" is not a valid ICU message`],
    [{ [SUBJECT]: '{product, number, ::currency}' }, `"${SUBJECT}" is not a valid ICU message`],
    [{ [SUBJECT]: '{product, select, other {{name}}}' }, `"${SUBJECT}" has no parameter {name}; it has {product}`],
    [{ [SUBJECT]: '{product, date}' }, `"${SUBJECT}" formats {product} as a date`],
    [{ [SUBJECT]: ' ' }, `"${SUBJECT}" must be a string`],
    [{ [SUBJECT]: null }, `"${SUBJECT}" must be a string`],
    ['{"a": 1,}', 'is not valid JSON'],
    ['[]', 'must hold one object'],
    [Buffer.from(`{"${BODY}": "Grüße"}`, 'latin1'), 'must be saved as UTF-8'],
  ]) {
    const { message } = await load({ messagesDir: folder(t, { 'de.json': content }) }).catch((error) => error)
    t.match(message.replace('de.json:', 'de.json'), `de.json ${complaint}`)
  }
  await t.rejects(load({ messagesDir: folder(t, { 'german.json': {} }) }), /german.json is not named after a language/)
  await t.rejects(load({ messagesDir: folder(t, { 'pt-PT.json': {}, 'pt_PT.json': {} }) }), /second file for pt-PT/)
  await t.rejects(load({ messagesDir: join(tempDir(t), 'gone') }), /MESSAGES_DIR cannot be read/)
  await t.rejects(load({ defaultLocale: 'it' }), /DEFAULT_LOCALE must be one of en, zh-CN/)
})

t.test('faults stop the start and fail doctor, all at once', async (t) => {
  const messagesDir = folder(t, { 'de.json': { nope: 'x' }, 'it.json': { [BODY]: '{x}' } })
  const options = { ...SECRETS, ...(await newStore(t)), mailDir: tempDir(t), port: 0, messagesDir }
  for (const command of ['serve', 'doctor']) {
    const { status, stdout, stderr } = await keyturn([command], options)
    t.ok(status > 0, command)
    t.match(stdout + stderr, /de\.json: "nope".*it\.json: "mail\.password_reset\.body"/s)
  }
})
