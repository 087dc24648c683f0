import { execFileSync } from 'node:child_process'
import { chmodSync, chownSync, copyFileSync, mkdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { connectToServer } from '../../db/server.ts'
import { settingsFromOptions } from '../../plugins/platform/settings.ts'
import { startSmtp } from '../mail/smtp.ts'
import { newEmail, newStore, onEnd, PASSWORD, SECRETS, startApp, tempDir } from '../support/app.ts'
import { hasPostgres, startCluster } from '../support/postgres.ts'
import { eventually, serve } from '../support/process.ts'
import { freePort, needs } from '../support/programs.ts'

function certificate(t) {
  const folder = tempDir(t)
  const [key, cert] = [join(folder, 'server.key'), join(folder, 'server.crt')]
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=localhost -addext subjectAltName=DNS:localhost'
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'pipe' })
  return { key, cert }
}

function withEnvironment(env, work) {
  const real = process.env
  process.env = env
  try {
    return work()
  } finally {
    process.env = real
  }
}

/** Whether a connection is encrypted or plain, or else why it failed. */
async function link(url, env) {
  const { orm, close } = withEnvironment(env, () => connectToServer({ url, poolSize: 1, timeout: 30 }))
  return orm
    .execute('select ssl from pg_stat_ssl where pid = pg_backend_pid()')
    .then(
      ([{ ssl }]) => (ssl ? 'encrypted' : 'plain'),
      (error) => error.cause.message,
    )
    .finally(close)
}

t.test('what cannot be honoured in DATABASE_URL is a settings error that names it', async (t) => {
  for (const [query, env, message] of [
    ['sslmode=verify_full', {}, /DATABASE_URL needs sslmode to be one of .*verify-full/],
    ['sslmode=', {}, /DATABASE_URL needs sslmode/],
    ['', { PGSSLMODE: 'verify_full' }, /DATABASE_URL needs PGSSLMODE/],
    ['ssl_mode=verify-full', {}, /DATABASE_URL has the parameter ssl_mode/],
    ['gssencmode=require', {}, /DATABASE_URL needs gssencmode/],
    ['schema=auth', {}, /DATABASE_URL needs schema/],
    ['target_session_attrs=standby', {}, /DATABASE_URL needs target_session_attrs/],
    ['sslmode=require', { PGSSLROOTCERT: join(tempDir(t), 'none') }, /DATABASE_URL needs the file .*PGSSLROOTCERT/],
    ['rest-of-a-password@localhost', {}, /DATABASE_URL has a parameter, which/],
  ]) {
    const options = { ...SECRETS, mailDir: 'mail', databaseUrl: `postgres://localhost/keyturn?${query}` }
    t.throws(() => withEnvironment(env, () => settingsFromOptions(options)), { message })
  }
})

t.test(
  'Postgres over TLS, with its certificate checked',
  hasPostgres() ? needs('openssl') : { skip: 'needs PostgreSQL' },
  async (t) => {
    const cluster = await startCluster()
    onEnd(t, cluster.stop)
    const { key, cert } = certificate(t)
    const plain = await startApp(t, { databaseUrl: cluster.url })
    const [{ data_directory: data }] = await plain.query('show data_directory')
    for (const [from, to] of [
      [key, join(data, 'server.key')],
      [cert, join(data, 'server.crt')],
    ]) {
      copyFileSync(from, to)
      chownSync(to, statSync(data).uid, statSync(data).gid)
      chmodSync(to, 0o600)
    }
    await plain.query('alter system set ssl = on')
    await plain.query('select pg_reload_conf()')
    await eventually(async () => (await plain.query('show ssl'))[0].ssl === 'on')

    const url = (root) => `${cluster.url.replace('127.0.0.1', 'localhost')}?sslmode=verify-full&sslrootcert=${root}`
    const k = await startApp(t, { databaseUrl: url(cert) })
    await k.signIn(await k.signUp())
    t.same(await k.query('select ssl from pg_stat_ssl where pid = pg_backend_pid()'), [{ ssl: true }])
    await t.rejects(startApp(t, { databaseUrl: url(certificate(t).cert) }), { reason: /certificate/ })

    const stranger = certificate(t).cert
    const home = tempDir(t)
    mkdirSync(join(home, '.postgresql'))
    copyFileSync(stranger, join(home, '.postgresql', 'root.crt'))
    // The certificate is for localhost, so 127.0.0.1 is the wrong host name.
    for (const [host, query, env, expected] of [
      ['127.0.0.1', '', {}, 'encrypted'],
      ['127.0.0.1', 'sslmode=disable', { PGSSLMODE: 'require' }, 'plain'],
      ['127.0.0.1', '', { PGSSLMODE: 'disable' }, 'plain'],
      ['127.0.0.1', 'sslmode=require&channel_binding=require', {}, 'encrypted'],
      ['127.0.0.1', 'sslmode=verify-ca', { PGSSLROOTCERT: cert }, 'encrypted'],
      ['127.0.0.1', 'sslmode=verify-full', { PGSSLROOTCERT: cert }, /does not match certificate/],
      ['localhost', '', { PGSSLMODE: 'verify-full', PGSSLROOTCERT: cert }, 'encrypted'],
      ['localhost', 'sslmode=require', { PGSSLROOTCERT: stranger }, /self-signed/],
      ['localhost', `sslmode=require&sslrootcert=${cert}`, { PGSSLROOTCERT: stranger }, 'encrypted'],
      ['localhost', 'sslmode=require', { HOME: home }, /self-signed/],
      ['localhost', 'sslmode=verify-ca', {}, /self-signed/],
      ['localhost', 'sslrootcert=system', {}, /self-signed/],
      ['localhost', 'ssl=true', {}, /self-signed/],
      ['localhost', 'keepalives=1&keepalives_idle=30&keepalives_count=3&gssencmode=disable', {}, 'encrypted'],
      ['localhost', 'pgbouncer=true&schema=public&supa=base-pooler.x&connect_timeout=10', {}, 'encrypted'],
    ]) {
      const outcome = await link(`${cluster.url.replace('127.0.0.1', host)}?${query}`, env)
      t.match(outcome, expected, `${host} ${query} ${Object.keys(env)}`)
    }
  },
)

for (const scheme of ['smtps', 'smtp']) {
  t.test(
    `mail over ${scheme}:// is encrypted and signed in, and goes to no unknown certificate`,
    needs('openssl'),
    async (t) => {
      const { key, cert } = certificate(t)
      const port = await freePort()
      const logins = []
      const received = await startSmtp(t, port, {
        key: readFileSync(key),
        cert: readFileSync(cert),
        secure: scheme === 'smtps',
        disabledCommands: [],
        authOptional: false,
        onAuth({ username, password }, { secure }, done) {
          logins.push([username, password, secure])
          done(null, { user: username })
        },
      })
      const mail = { smtpUrl: `${scheme}://me:p%40ss@localhost:${port}`, mailFrom: 'id@example.com' }
      const distrustful = await startApp(t, mail)
      await distrustful.post('/auth/register', { email: newEmail(), password: PASSWORD })
      await distrustful.app.mailer.flush()
      t.same([logins, received], [[], []])

      const server = await serve(t, { ...SECRETS, ...(await newStore(t)), ...mail, nodeExtraCaCerts: cert })
      await server.post('/auth/register', { email: newEmail(), password: PASSWORD })
      await eventually(() => received.length === 1)
      t.same(logins, [['me', 'p@ss', true]])
    },
  )
}
