import { readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { openExport } from '../../plugins/transfer/keyturn/file.ts'
import { OPERATOR, startApp, tempDir } from '../support/app.ts'
import { keyturn } from '../support/process.ts'
import { needsPostgres } from '../support/programs.ts'
import { PASSPHRASE } from './export-data.ts'

const k = await startApp(t)
const file = join(tempDir(t), 'accounts.export')
await k.query(`insert into keyturn.subjects (id, type) select 'a' || n, 'user' from generate_series(1, 2500) n`)
const user = await k.signUp()

async function exported(onLine = async (_count) => {}) {
  const lines = []
  await k.app.accountExport.run(PASSPHRASE, (line) => onLine(lines.push(line)), OPERATOR)
  return lines
}

async function read(lines, passphrase = PASSPHRASE) {
  writeFileSync(file, lines.join(''))
  const records = []
  for await (const block of openExport(file, passphrase)) records.push(...block)
  return records
}

t.test('a file shows nothing without its passphrase, and no damage goes unnoticed', async (t) => {
  const lines = await exported()
  const [header, one, two, three, end] = lines
  t.equal(new Set((await read(lines.map((line) => line.replace('\n', '\r\n')))).map(({ id }) => id)).size, 2502)
  const decoded = lines.map((line) => Buffer.from(JSON.parse(line).subjects ?? '', 'base64').toString('latin1'))
  t.notMatch([...lines, ...decoded].join(), /argon2id|example\.com/)
  await t.rejects(read(lines, 'another passphrase'), /EXPORT_PASSPHRASE is wrong/)
  await t.rejects(read(lines, ''), /Set EXPORT_PASSPHRASE/)
  const flipped = two.slice(0, 99) + (two[99] === 'A' ? 'B' : 'A') + two.slice(100)
  for (const [damaged, complaint] of [
    [[header, one, two, three], /accounts.export, line 4: is cut off: the end marker/],
    [[header, one, two.slice(0, 500)], /line 3: is cut off/],
    [[header, one, flipped, three, end], /line 3: .* altered/],
    [[header, two, one, three, end], /line 2: .* altered/],
    [[header, one, two, end], /line 4: .* altered/],
    [[header, (await exported())[1], two, three, end], /line 2: .* altered/],
    [[...lines, one], /line 6: goes on after/],
    [[header.replace('"version":2', '"version":3')], /format version 3/],
    [[header.replace('"version":2', '"version":1')], /line 1 was altered/],
    [[header.slice(0, 40)], /line 1: is cut off/],
    [['email\nanna@example.com\n'], /not a Keyturn export/],
    [[], /is empty/],
  ])
    await t.rejects(read(damaged), complaint)
})

t.test('a change made while it is written is not in the export', needsPostgres, async (t) => {
  const lines = await exported(async (count) => {
    if (count === 2) await k.app.revocation.setStatus(user.id, 'disabled', OPERATOR)
  })
  t.equal((await read(lines)).find(({ id }) => id === user.id).status, 'active')
})

t.test('the command needs a passphrase, and overwrites nothing', async (t) => {
  writeFileSync(file, 'precious')
  for (const [exportPassphrase, stderr] of [
    [undefined, /Set EXPORT_PASSPHRASE/],
    ['short', /12 or more/],
    [PASSPHRASE, /exists/],
  ])
    t.match(await keyturn(['export', file], { exportPassphrase, dataDir: tempDir(t) }), { status: 1, stderr })
  t.equal(readFileSync(file, 'utf8'), 'precious')
  const failed = await keyturn(['export', `${file}.2`], { exportPassphrase: PASSPHRASE, dataDir: file })
  t.equal(failed.status, 1)
  t.throws(() => statSync(`${file}.2`), 'a failed export leaves no file')
})
