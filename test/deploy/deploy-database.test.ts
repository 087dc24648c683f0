import { join } from 'node:path'
import t from 'tap'
import { migrateDatabase } from '../../plugins/platform/connect.ts'
import { settingsFromOptions } from '../../plugins/platform/settings.ts'
import { embeddedDir, newEmail, OPERATOR, PASSWORD, SECRETS, startApp, tempDir } from '../support/app.ts'
import { run } from '../support/built.ts'
import { withTotp } from '../support/factors.ts'
import { keyturn } from '../support/process.ts'
import { freePort } from '../support/programs.ts'
import { clusterWithRoles, documented, needsCluster } from './programs.ts'

const refusal = (k, statement) =>
  k.query(statement).then(
    () => 'allowed',
    (error) => error.cause.code,
  )
const DENIED = '42501'

t.test('two roles', needsCluster(), async (t) => {
  const database = await clusterWithRoles(t)
  const options = { ...SECRETS, mailDir: tempDir(t), port: await freePort(), databaseUrl: database.serverUrl }
  t.match(await keyturn(['serve'], options), { status: 1, stderr: /Run `keyturn migrate` as the role that owns/ })
  t.match(await keyturn(['doctor'], options), { status: 1, stdout: /migrations +failed .*this role may not/ })
  await migrateDatabase(settingsFromOptions({ ...options, databaseUrl: database.ownerUrl }))
  await t.rejects(migrateDatabase(settingsFromOptions(options)), /grants\.sql/)
  await database.grant()
  await database.grant()
  const k = await startApp(t, { databaseUrl: database.serverUrl })

  await t.test('the server cannot change the schema or the past', async (t) => {
    const forbidden = [
      'create table keyturn.extra (id int)',
      'create table public.extra (id int)',
      'create schema extra',
      'drop table keyturn.totp',
      'alter table keyturn.audit_events disable trigger append_only',
      'update keyturn.audit_events set kind = kind',
      'update keyturn.bindings set state = state',
      ...['audit_events', 'bindings', 'subjects', 'migrations'].map((table) => `delete from keyturn.${table}`),
      ...['audit_events', 'bindings', 'refresh_tokens'].map((table) => `truncate keyturn.${table}`),
    ]
    for (const statement of forbidden) t.equal(await refusal(k, statement), DENIED, statement)
    await database.sh('psql "$OWNER_URL" -c "create table keyturn.later (id int)"')
    t.equal(await refusal(k, 'insert into keyturn.later values (1)'), 'allowed', 'a later table needs no new grant')
  })

  await t.test('flows and clean-up need no more than it has', async (t) => {
    const user = await k.signUp()
    const first = await k.signIn(user)
    t.equal((await k.refresh(first.refreshToken)).statusCode, 200)
    t.equal((await k.refresh(first.refreshToken)).statusCode, 401)
    t.equal((await k.events('refresh_reuse_detected')).length, 1)
    t.equal((await k.login({ email: newEmail() })).statusCode, 401)
    const reset = { token: await k.resetToken(user.email), password: PASSWORD }
    t.equal((await k.post('/auth/reset-password', reset)).statusCode, 204)

    const guarded = await withTotp(k)
    t.equal((await guarded.answer(guarded.recoveryCodes[0])).statusCode, 200)
    t.match(await k.app.reencryption.run(OPERATOR), { unreadable: 0 })

    const created = await keyturn(['--json', 'service-accounts', 'create', 'ops', '--scope', 'admin'], options)
    const { clientId, clientSecret } = JSON.parse(created.stdout)
    const headers = {
      authorization: `Basic ${btoa(`${clientId}:${clientSecret}`)}`,
      'content-type': 'application/x-www-form-urlencoded',
    }
    const token = (await k.post('/oauth/token', 'grant_type=client_credentials', { headers })).json().access_token
    const admin = async (path, body = {}) =>
      t.ok((await k.post(`/admin/${path}`, body, { token })).statusCode < 300, path)
    for (const act of ['revoke', 'restore']) {
      await admin(`bindings/${act}`, { provider: 'password', providerSubject: user.id })
    }
    for (const act of ['disable', 'enable', 'unlock', 'clear-factors', 'logout', 'delete']) {
      await admin(`users/${guarded.id}/${act}`)
    }

    await k.app.mailer.flush()
    await k.passTime(400 * 86_400)
    await k.app.housekeeping.cleanUp()
    await k.app.housekeeping.checkPepper()
    const none = { sessions: 0, refresh_tokens: 0, audit_clients: 0, lockout_hits: 0, account_tokens: 0 }
    const tables = await k.dump()
    t.same(Object.fromEntries(Object.keys(none).map((name) => [name, tables[name].length])), none)
    t.same(
      k.logs.filter((line) => line.level >= 50),
      [],
    )
  })

  await t.test('a dump restores on a new server, as the runbook says', async (t) => {
    const folder = tempDir(t)
    const user = await withTotp(k)
    const { refreshToken } = await k.signIn(await k.signUp())
    await k.app.mailer.flush()
    const before = await k.dump()
    await database.sh(documented('operations/runbook.md', 'pg_dump'), folder)
    await k.post('/auth/logout', { refreshToken })
    t.equal((await k.refresh(refreshToken)).statusCode, 401)

    const target = await clusterWithRoles(t)
    await target.sh(documented('operations/runbook.md', 'pg_restore'), folder)
    const careless = await startApp(t, { databaseUrl: target.serverUrl })
    t.same(await careless.dump(), before)
    t.equal(await refusal(careless, 'delete from keyturn.audit_events'), DENIED)

    const authTokenPepper = 'the new pepper that follows a restore'
    const careful = await startApp(t, { databaseUrl: target.serverUrl, authTokenPepper })
    t.equal((await careful.refresh(refreshToken)).statusCode, 401, 'a new pepper keeps an ended session dead')
    t.equal((await careless.refresh(refreshToken)).statusCode, 200, 'the old one revives it')
    const { challenge } = (await careful.login(user)).json()
    t.equal((await careful.post('/auth/second-factor', { challenge, code: user.code(1) })).statusCode, 200)
  })
})

for (const roles of ['one role', 'two roles']) {
  t.test(`a dump restores on the same server with ${roles}, as the runbook says`, needsCluster(), async (t) => {
    const database = await clusterWithRoles(t)
    const folder = tempDir(t)
    const { serverUrl: databaseUrl } = database
    const ownerUrl = roles === 'one role' ? databaseUrl : database.ownerUrl
    if (roles === 'one role') {
      const setUp = documented('guides/install.md', 'CREATE ROLE').replace(
        "'PASSWORD'",
        `'${new URL(databaseUrl).password}'`,
      )
      const undo = 'DROP DATABASE keyturn; DROP ROLE keyturn, keyturn_owner;'
      await database.sh(`psql "$ADMIN_URL" -v ON_ERROR_STOP=1 <<'SQL'\n${undo}\n${setUp}SQL`)
    } else {
      await migrateDatabase(settingsFromOptions({ ...SECRETS, mailDir: folder, databaseUrl: ownerUrl }))
      await database.grant()
    }
    const asOwner = (text) => database.sh(`OWNER_URL=${ownerUrl}\n${documented('operations/runbook.md', text)}`, folder)
    const setAside = () => database.sh(documented('operations/runbook.md', 'set-aside.sql'))

    const k = await startApp(t, { databaseUrl })
    const early = await k.signUp()
    await asOwner('pg_dump')
    const late = await k.signUp()
    await t.rejects(setAside(), 'a running server stops it')
    t.equal((await k.login(late)).statusCode, 200, 'and nothing has changed')
    await k.app.close()

    await setAside()
    await asOwner('pg_restore')
    const restored = await startApp(t, { databaseUrl })
    t.equal((await restored.login(early)).statusCode, 200)
    t.equal((await restored.login(late)).statusCode, 401)
  })
}

t.test('the embedded store restores from its archive, as the runbook says', async (t) => {
  const [cwd, dataDir] = [tempDir(t), await embeddedDir(t)]
  const sh = (text, DATA_DIR) =>
    run('sh', ['-ec', documented('operations/runbook.md', text)], { cwd, env: { PATH: process.env.PATH, DATA_DIR } })
  const ownSecrets = Object.fromEntries(Object.keys(SECRETS).map((name) => [name, undefined]))
  const k = await startApp(t, { dataDir, ...ownSecrets })
  const { refreshToken } = await k.signIn(await k.signUp())
  await k.app.close()
  await sh('tar -czf', dataDir)
  await sh('tar -xzf', join(cwd, 'restored'))
  const restored = await startApp(t, { dataDir: join(cwd, 'restored'), ...ownSecrets })
  t.equal((await restored.refresh(refreshToken)).statusCode, 200)
})
