import { chmodSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { asAdmin } from './support/admin.ts'
import { newStore, PASSWORD, startApp, tempDir } from './support/app.ts'
import { withTotp } from './support/factors.ts'
import { daemon } from './support/process.ts'
import { findProgram, freePort, needs, needsPostgres } from './support/programs.ts'
import { statuses } from './support/races.ts'

async function startPgBouncer(t, databaseUrl) {
  const url = new URL(databaseUrl)
  const [folder, port] = [tempDir(t), await freePort()]
  const target = `host=${url.hostname} port=${url.port} user=${url.username} password=${url.password}`
  const settings = `listen_addr = 127.0.0.1\nlisten_port = ${port}\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = ${folder}/users`
  writeFileSync(join(folder, 'users'), `"${url.username}" "${url.password}"\n`)
  // Fewer server connections than client ones, handed out in turn, so that no state can stay with one client.
  const pooling = 'pool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1'
  writeFileSync(join(folder, 'ini'), `[databases]\n* = ${target}\n[pgbouncer]\n${settings}\n${pooling}\n`)
  chmodSync(folder, 0o755)
  const user = process.getuid() === 0 ? ['-u', 'nobody'] : []
  await daemon(t, [findProgram('pgbouncer'), ...user, join(folder, 'ini')], async (log) => log.includes('process up'))
  url.host = `127.0.0.1:${port}`
  return url.href
}

t.test(
  'the core flows work through PgBouncer in transaction mode, with no setting',
  { ...needs('pgbouncer'), ...needsPostgres },
  async (t) => {
    t.setTimeout(240_000)
    const databaseUrl = await startPgBouncer(t, (await newStore(t)).databaseUrl)
    const beside = { store: { databaseUrl }, mailbox: [] }
    const [a, b] = await Promise.all([1, 2].map(() => startApp(t, { beside, databaseTimeout: '20s' })))
    const atOnce = (count, call) => Promise.all(Array.from({ length: count }, (_, i) => call(i % 2 ? a : b)))

    const user = await a.signUp()
    const logins = await atOnce(20, (replica) => replica.login(user))
    t.same(statuses(logins), { 200: 20 })
    const [first, second, third] = logins.map((response) => response.json())
    t.same(statuses(await atOnce(20, (replica) => replica.session(first.accessToken))), { 200: 20 })
    t.same(statuses(await atOnce(20, (replica) => replica.refresh(first.refreshToken))), { 200: 1, 401: 19 })
    t.equal((await a.events('refresh_reuse_detected')).length, 1)
    await a.post('/auth/logout', second)
    t.equal((await b.session(second.accessToken)).statusCode, 401)

    await atOnce(30, (replica) => replica.login({ ...user, password: 'wrong' }))
    t.equal((await a.events('login_failed')).filter(({ reason }) => reason === 'wrong_password').length, 5)
    t.equal(
      (await b.post('/auth/reset-password', { token: await a.resetToken(user.email), password: PASSWORD })).statusCode,
      204,
    )
    t.equal((await a.refresh(third.refreshToken)).statusCode, 401)

    const guarded = await withTotp(b, user)
    t.equal((await guarded.answer(guarded.code())).statusCode, 200)
    t.match(await (await asAdmin(a)).get('/users'), { users: [{ id: user.id }] })
    await a.passTime(100 * 86_400)
    await b.app.housekeeping.cleanUp()
    t.same((await a.dump()).refresh_tokens, [])
    t.same(
      [...a.logs, ...b.logs].filter(({ level }) => level >= 50),
      [],
    )
  },
)
