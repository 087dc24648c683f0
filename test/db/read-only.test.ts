import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import t from 'tap'
import { needsCluster } from '../deploy/programs.ts'
import { onEnd, SECRETS, startApp, tempDir } from '../support/app.ts'
import { startCluster } from '../support/postgres.ts'
import { eventually, keyturn } from '../support/process.ts'
import { freePort, needs } from '../support/programs.ts'
import { startPgBouncer } from './pgbouncer.ts'

t.setTimeout(240_000)

/** One address for several servers. As with a change in DNS, `leadTo` affects only the connections made after it. */
async function floatingAddress(t, port) {
  const sockets = new Set()
  const cut = () => {
    for (const socket of sockets) socket.destroy()
  }
  const server = createServer((client) => {
    const database = connect(port, '127.0.0.1')
    for (const socket of [client, database]) sockets.add(socket.on('error', () => {}))
    client.pipe(database).pipe(client)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onEnd(t, () => server.close() && cut())
  const leadTo = (next) => {
    port = next
  }
  return { port: server.address().port, cut, leadTo }
}

t.test('a spell on a read-only standby', needsCluster(), async (t) => {
  const primary = await startCluster()
  onEnd(t, primary.stop)
  await (await startApp(t, { databaseUrl: primary.url })).app.close()
  const standby = await startCluster({ standbyOf: primary.url })
  onEnd(t, standby.stop)

  for (const pooler of [false, true]) {
    await t.test(pooler ? 'through PgBouncer' : 'with no pooler', pooler ? needs('pgbouncer') : {}, async (t) => {
      const address = await floatingAddress(t, primary.port)
      const floating = primary.url.replace(`:${primary.port}/`, `:${address.port}/`)
      const databaseUrl = pooler ? await startPgBouncer(t, floating) : floating
      const metricsPort = await freePort()
      const k = await startApp(t, { databaseUrl, metricsPort, core: { background: true } })
      const metric = async () => (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text()
      const doctor = () => keyturn(['doctor'], { ...SECRETS, databaseUrl, mailDir: tempDir(t) })
      const user = await k.signUp()

      address.leadTo(standby.port)
      address.cut()
      for (let attempt = 0; attempt < 3; attempt++) t.equal((await k.login(user)).statusCode, 503)
      t.equal((await k.get('/readyz')).statusCode, 503)
      t.match(await metric(), /^keyturn_database_up 0$/m)
      t.match(await doctor(), { status: 1, stdout: /database +failed .*read-only server/ })
      t.match(JSON.stringify(k.logs), /read-only server/)

      address.leadTo(primary.port)
      const login = async () => (await k.login(user)).statusCode
      await eventually(
        async () => [await login(), await login(), await login(), await login()].every((s) => s === 200),
        20,
      )
      // A pooler may still hold idle connections to the standby. Each is closed when it is next used.
      await t.resolves(eventually(async () => (await k.get('/readyz')).statusCode === 200, 20))
      await t.resolves(eventually(async () => /^keyturn_database_up 1$/m.test(await metric()), 20))
      await t.resolves(eventually(async () => (await doctor()).status === 0, 30))
    })
  }

  await t.test('of several hosts, the primary is chosen', async (t) => {
    const databaseUrl = primary.url.replace('@', `@127.0.0.1:${standby.port},`)
    const k = await startApp(t, { databaseUrl })
    t.equal((await k.login(await k.signUp())).statusCode, 200)
  })

  await t.test('a server that turns read-only under open connections is not ready', async (t) => {
    const k = await startApp(t, { databaseUrl: primary.url })
    await k.query('alter system set default_transaction_read_only = on')
    await k.query('select pg_reload_conf()')
    await t.resolves(eventually(async () => (await k.get('/readyz')).statusCode === 503, 20))
  })
})
