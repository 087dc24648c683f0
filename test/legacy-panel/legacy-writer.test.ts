import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import t from 'tap'
import { onEnd, startApp, tempDir } from '../support/app.ts'
import { check, keyvWrite, PANEL_SECRET, panelToken, writeStore } from './panel.ts'

/** The panel's stand-in. It has no busy timeout, so any lock in its way is an error. */
const WRITER = `
const fs = require('node:fs'), Database = require('libsql'), path = process.argv[1]
let database
process.on('message', ({ sql, text, replace }) => {
  try {
    if (replace) {
      const draft = new Database(path + '.new')
      draft.exec('pragma synchronous = off; create table keyv(key primary key, value);' + replace)
      draft.close()
      fs.renameSync(path + '.new', path)
    } else if (sql) (database ??= new Database(path, { timeout: 0 })).exec(sql)
    else fs.writeFileSync(path, text)
    process.send('done')
  } catch (error) {
    process.send(error.message)
  }
})`

async function startPanel(t, name) {
  const path = join(tempDir(t), name)
  writeStore(path, {})
  const writer = spawn(process.execPath, ['-e', WRITER, path], { stdio: ['ignore', 'ignore', 'inherit', 'ipc'] })
  onEnd(t, () => writer.kill())
  async function write(order) {
    writer.send(order)
    const [answer] = await once(writer, 'message')
    if (answer !== 'done') throw new Error(`The writer failed: ${answer}`)
  }
  return { write, k: await startApp(t, { legacyPanelStore: path, legacyPanelJwtSecret: PANEL_SECRET }) }
}

for (const [name, file, order, setUp] of [
  ['rewrites keyv.sqlite', 'keyv.sqlite', (auth) => ({ sql: keyvWrite(auth) }), 'pragma synchronous = off'],
  ['writes to a write-ahead log', 'keyv.sqlite', (auth) => ({ sql: keyvWrite(auth) }), 'pragma journal_mode = wal'],
  ['replaces keyv.sqlite', 'keyv.sqlite', (auth) => ({ replace: keyvWrite(auth) })],
  ['rewrites auth.json', 'auth.json', (auth) => ({ text: JSON.stringify(auth) })],
]) {
  t.test(`a logout counts on the next request while another process ${name}, and it never fails`, async (t) => {
    const { k, write } = await startPanel(t, file)
    if (setUp) await write({ sql: setUp })
    const steady = panelToken()
    // Every state has the same size.
    const logIn = (token) => write(order({ token, tokens: { desktop: [{ value: steady }] } }))
    let previous = panelToken()
    await logIn(previous)

    let running = true
    const [bystander, answers] = [new Set(), new Set()]
    const load = Array.from({ length: 4 }, async () => {
      while (running) bystander.add((await check(k, steady)).statusCode)
    })
    try {
      for (let round = 0; round < 150; round++) {
        const next = panelToken()
        await logIn(next)
        answers.add(`${(await check(k, previous)).statusCode} ${(await check(k, next)).statusCode}`)
        previous = next
      }
    } finally {
      running = false
      await Promise.all(load)
    }
    t.same([[...answers], [...bystander]], [['401 200'], [200]])
  })
}

t.test('a writer that commits without waiting for the reader never meets a lock', async (t) => {
  const { k, write } = await startPanel(t, 'keyv.sqlite')
  const token = panelToken()
  await write({ sql: `pragma synchronous = off; ${keyvWrite({ token })}` })
  // The counting leaves a gap between commits for a read to begin in.
  const pause = 'with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000) select count(*) from n'
  const commits = Array.from({ length: 1500 }, (_, retries) => `${keyvWrite({ token, retries })}; ${pause}`)
  let running = true
  const writing = t.resolves(write({ sql: commits.join(';') }).finally(() => (running = false)))
  while (running) await check(k, token)
  await writing
  t.equal((await check(k, token)).statusCode, 200)
})

t.test('a write that stays open gives 503, stalls nobody else, and is never believed', async (t) => {
  const { k, write } = await startPanel(t, 'keyv.sqlite')
  const [token, uncommitted] = [panelToken(), panelToken()]
  const user = await k.signUp()
  await write({ sql: keyvWrite({ token }) })
  await write({ sql: `begin exclusive; ${keyvWrite({ token: uncommitted })}` })
  const waiting = Promise.all([check(k, token), check(k, uncommitted)])
  t.equal(await Promise.race([waiting, k.get('/readyz').then(() => 'another request')]), 'another request')
  t.equal((await k.login(user)).statusCode, 200)
  t.match(await waiting, [{ statusCode: 503 }, { statusCode: 503 }])
  t.match(k.logs.findLast((line) => line.reason).reason, /is locked/)
  await write({ sql: 'rollback' })
  t.equal((await check(k, token)).statusCode, 200)
})
