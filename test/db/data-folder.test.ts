import { createHash } from 'node:crypto'
import { cpSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { embeddedDir, SECRETS, startApp, tempDir } from '../support/app.ts'
import { keyturn } from '../support/process.ts'
import { freePort } from '../support/programs.ts'

t.setTimeout(400_000)

const NO_SECRETS = Object.fromEntries(Object.keys(SECRETS).map((name) => [name, undefined]))
/** Folders of release 0.1.0 have none. */
const MARKERS = ['.had-database', '.had-secrets']

const remove = (folder, ...names) => names.map((name) => rmSync(join(folder, name), { recursive: true }))

function contents(folder) {
  const digest = (path) => statSync(path).isFile() && createHash('sha1').update(readFileSync(path)).digest('hex')
  return readdirSync(folder, { recursive: true }).map((name) => `${name} ${digest(join(folder, name))}`)
}

async function usedFolder(secrets) {
  const dataDir = await embeddedDir(t)
  const k = await startApp(t, { dataDir, ...secrets })
  const { refreshToken } = await k.signIn(await k.signUp())
  const [{ path }] = await k.query(`select pg_relation_filepath('keyturn.accounts') as path`)
  await k.app.close()
  function copy(t, ...without) {
    const folder = tempDir(t)
    cpSync(dataDir, folder, { recursive: true })
    remove(folder, ...without)
    return folder
  }
  return { copy, refreshToken, tableFile: `db/${path}` }
}

const [own, configured] = [await usedFolder(NO_SECRETS), await usedFolder(SECRETS)]

async function refusedUntouched(t, dataDir, message, secrets = NO_SECRETS) {
  const before = contents(dataDir)
  await t.rejects(startApp(t, { dataDir, ...secrets }), { message })
  t.same(contents(dataDir), before)
}

for (const [age, markers] of [
  ['a folder', []],
  ['a folder of 0.1.0', MARKERS],
]) {
  t.test(`${age} that has lost a part is refused untouched`, async (t) => {
    for (const part of ['db/PG_VERSION', 'db/global/pg_control', 'db/pg_wal', 'db', 'secrets.json']) {
      await refusedUntouched(t, own.copy(t, part, ...markers), `${part} is missing`)
    }
    const emptied = own.copy(t, 'db', ...markers)
    mkdirSync(join(emptied, 'db'))
    await refusedUntouched(t, emptied, 'db is missing or empty')
    const garbled = own.copy(t, ...markers)
    writeFileSync(join(garbled, 'secrets.json'), '{')
    await refusedUntouched(t, garbled, 'secrets.json is damaged')
  })

  t.test(`${age} whose secrets are settings opens with them, and only with them`, async (t) => {
    const dataDir = configured.copy(t, ...markers)
    await refusedUntouched(t, dataDir, /secrets.json is missing.*AUTH_TOKEN_PEPPER/, { authTokenPepper: undefined })
    const k = await startApp(t, { dataDir })
    t.equal((await k.refresh(configured.refreshToken)).statusCode, 200)
    await k.app.close()
    remove(dataDir, 'db')
    await refusedUntouched(t, dataDir, 'db is missing', SECRETS)
  })
}

t.test('a folder of 0.1.0 opens with its own secrets', async (t) => {
  const k = await startApp(t, { dataDir: own.copy(t, ...MARKERS), ...NO_SECRETS })
  t.equal((await k.refresh(own.refreshToken)).statusCode, 200)
})

t.test('a folder of 0.1.0 that was only migrated gets its first secrets', async (t) => {
  const dataDir = await embeddedDir(t)
  t.match(await keyturn(['migrate'], { dataDir }), { status: 0 })
  for (const marker of MARKERS) rmSync(join(dataDir, marker), { force: true })
  await t.resolves(startApp(t, { dataDir, ...NO_SECRETS }))
})

t.test("the loss of a table's file is found at the start", async (t) => {
  const dataDir = own.copy(t, own.tableFile)
  await t.rejects(startApp(t, { dataDir, ...NO_SECRETS }), { message: `${own.tableFile} is missing` })
})

t.test('no command starts a damaged folder afresh', async (t) => {
  for (const part of ['db/PG_VERSION', 'db', 'secrets.json']) {
    const dataDir = own.copy(t, part)
    const before = contents(dataDir)
    for (const command of [['doctor'], ['serve'], ['migrate'], ['users', 'list']]) {
      const { status, stdout, stderr } = await keyturn(command, { dataDir, port: await freePort() })
      t.match({ status, output: stdout + stderr }, { status: 1, output: `${part} is missing` }, `${command} ${part}`)
    }
    t.same(contents(dataDir), before)
  }
})

t.test('a first start that was killed can be repeated', async (t) => {
  const moments = {
    'while the cluster was built': (folder) => {
      remove(folder, '.had-database', 'db/global')
      renameSync(join(folder, 'db'), join(folder, 'db.new'))
    },
    'once the cluster was in place': (folder) => remove(folder, '.had-database'),
    'while the secrets were written': (folder) => writeFileSync(join(folder, 'secrets.json.new'), '{'),
    'once the secrets were in place': (folder) =>
      cpSync(join(own.copy(t), 'secrets.json'), join(folder, 'secrets.json')),
  }
  for (const [moment, leave] of Object.entries(moments)) {
    const dataDir = await embeddedDir(t)
    writeFileSync(join(dataDir, '.had-database'), '')
    leave(dataDir)
    const k = await startApp(t, { dataDir, ...NO_SECRETS })
    t.equal((await k.login(await k.signUp())).statusCode, 200, moment)
    await k.app.close()
  }
})
