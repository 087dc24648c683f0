import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { legacyPanelWarnings } from '../../plugins/legacy-panel/warnings.ts'
import { startApp, tempDir } from '../support/app.ts'
import { check, KEYV_TABLE, keyvWrite, PANEL_SECRET, panelToken, runSql, writeStore } from './panel.ts'

const folder = join(tempDir(t), "the panel's #1?")
mkdirSync(folder)
const path = join(folder, 'store')
const k = await startApp(t, { legacyPanelStore: path, legacyPanelJwtSecret: PANEL_SECRET })
const token = panelToken()
const auth = { password: 'hunter2', token }
const status = async () => (await check(k, token)).statusCode
const clear = () => rmSync(path, { force: true, recursive: true })

function cutBy(bytes) {
  writeStore(path, auth)
  truncateSync(path, statSync(path).size - bytes)
}

t.test('a bad store gives 503 and a log line with the cause, and recovers by itself', async (t) => {
  const { accessToken } = await k.signIn(await k.signUp())
  t.ok(k.logs.some((line) => /is missing/.test(line.msg)))
  for (const [damage, cause] of [
    [() => {}, /is missing/],
    [() => mkdirSync(path), /not a regular file/],
    [() => writeFileSync(path, ''), /cut short/],
    [() => writeFileSync(path, `{"password": hunter2, "token": "${token}`), /cut short/],
    [() => cutBy(1), /cut short/],
    [() => cutBy(4096), /cut short/],
    [() => writeFileSync(path, '[]'), /wrong shape/],
    [() => runSql(path, 'create table other(x)'), /no table keyv/],
    [() => runSql(path, KEYV_TABLE), /no row/],
    [() => writeStore(path, { token, tokens: { mobile: [token] } }), /wrong shape/],
    [() => writeStore(path, { token, tokens: { mobile: Array(65).fill({ value: token }) } }), /too large/],
    [() => writeStore(path, { token, padding: 'x'.repeat(2 ** 20) }), /too large/],
    [() => writeFileSync(path, JSON.stringify(auth) + ' '.repeat(2 ** 20)), /too large/],
  ]) {
    clear()
    damage()
    t.equal(await status(), 503)
    t.match(k.logs.findLast((line) => line.reason).reason, cause)
    t.equal((await k.session(accessToken)).statusCode, 200)
    clear()
    writeStore(path, auth)
    t.equal(await status(), 200)
  }
  t.notMatch(JSON.stringify([k.logs, await k.dump()]), new RegExp(`hunter2|${token.split('.')[2]}`))
})

t.test('reading leaves the store and its folder as they were', async (t) => {
  for (const mode of ['delete', 'wal']) {
    clear()
    runSql(path, `pragma journal_mode = ${mode}`, KEYV_TABLE, keyvWrite(auth))
    const before = readFileSync(path)
    t.equal(await status(), 200)
    t.ok(readFileSync(path).equals(before))
    t.same(readdirSync(folder), ['store'])
  }
})

t.test('an expired row holds no login', async (t) => {
  runSql(path, keyvWrite(auth, { expires: Date.now() + 3_600_000 }))
  t.equal(await status(), 200)
  runSql(path, keyvWrite(auth, { expires: Date.now() - 1 }))
  t.equal(await status(), 401)
})

t.test('a stock secret and a shared uid are warned of', async (t) => {
  const { uid } = statSync(path)
  const settings = { legacyPanelStore: path, legacyPanelJwtSecret: 'whyour-secret' }
  t.same(legacyPanelWarnings({ ...settings, legacyPanelJwtSecret: PANEL_SECRET }, uid + 1), [])
  const { logs } = await startApp(t, settings)
  t.match(JSON.stringify(logs), /stock secret.*owns LEGACY_PANEL_STORE/)
})
