import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { embeddedDir, newStore, PASSWORD, SECRETS, tempDir, tokenIn } from '../support/app.ts'
import { eventually, keyturn, serve } from '../support/process.ts'
import { freePort, needs, needsPostgres } from '../support/programs.ts'

t.setTimeout(240_000)
const user = { email: 'ada@example.com', password: PASSWORD }

async function signUpAndIn(server) {
  await server.post('/auth/register', user)
  const [, path] = await eventually(() => /"path":"([^"]+)"/.exec(server.output()))
  await server.post('/auth/verify-email', { ...user, token: tokenIn({ text: readFileSync(path, 'utf8') }) })
  return (await server.post('/auth/login', user)).json()
}

t.test('with no settings, an account and its session survive kill -9, and a second process is refused', async (t) => {
  const dataDir = join(tempDir(t), 'data')
  const first = await serve(t, { dataDir })
  t.match(first.output(), `listening at ${first.url}`)
  const { accessToken, refreshToken } = await signUpAndIn(first)
  t.equal(readFileSync(join(dataDir, '.gitignore'), 'utf8'), '*\n')
  t.equal(statSync(join(dataDir, 'secrets.json')).mode & 0o777, 0o600)
  t.match(await keyturn(['serve'], { dataDir, port: await freePort() }), {
    status: 1,
    stderr: /Another Keyturn process/,
  })
  await first.stop('SIGKILL')

  const second = await serve(t, { dataDir, port: first.port })
  t.equal(
    (await fetch(`${second.url}/auth/session`, { headers: { authorization: `Bearer ${accessToken}` } })).status,
    200,
  )
  t.equal((await second.post('/auth/refresh', { refreshToken })).status, 200)
  t.equal((await second.post('/auth/login', user)).status, 200)
  t.equal(await second.stop('SIGTERM'), 0)
})

t.test('the embedded database syncs its log at every commit', needs('strace'), async (t) => {
  const server = await serve(t, { dataDir: await embeddedDir(t) })
  let { refreshToken } = await signUpAndIn(server)
  const strace = spawn('strace', ['-y', '-e', 'trace=fsync,fdatasync', '-p', String(server.pid)])
  let trace = ''
  strace.stderr.on('data', (chunk) => {
    trace += chunk
  })
  await eventually(() => trace.includes('attached'))
  for (let i = 0; i < 20; i++)
    refreshToken = (await (await server.post('/auth/refresh', { refreshToken })).json()).refreshToken
  strace.kill()
  await once(strace, 'close')
  t.ok(trace.match(/sync\(\d+<[^>]*pg_wal/g)?.length >= 20)
})

t.test('`secrets` prints a set that `migrate` accepts, and `migrate` can be repeated', needsPostgres, async (t) => {
  const secrets = JSON.parse((await keyturn(['secrets', '--json'])).stdout)
  t.same(Object.keys(secrets), ['AUTH_JWT_SECRET', 'AUTH_TOKEN_PEPPER', 'AUTH_ENCRYPTION_KEY'])
  const [authJwtSecret, authTokenPepper, authEncryptionKey] = Object.values(secrets)
  const options = { ...(await newStore(t)), authJwtSecret, authTokenPepper, authEncryptionKey, mailDir: tempDir(t) }
  t.ok(JSON.parse((await keyturn(['migrate', '--json'], options)).stdout).applied > 0)
  t.same(JSON.parse((await keyturn(['--json', 'migrate'], options)).stdout), { applied: 0 })
})

t.test('a start that cannot succeed says why, without a stack trace or a password', async (t) => {
  const bad = await keyturn(['serve'], { host: '0.0.0.0', port: 'x' })
  t.match(bad, { status: 1, stderr: /^Keyturn cannot start.*\n {2}- PORT .*\n {2}- PUBLIC_URL .*\n$/ })
  const databaseUrl = `postgres://me:hunter2@127.0.0.1:${await freePort()}/none`
  const down = await keyturn(['serve'], { ...SECRETS, databaseUrl, mailDir: tempDir(t) })
  t.match(down, { status: 1, stderr: /^database: ECONNREFUSED.*\n$/ })
  t.notMatch(down.stdout + down.stderr, 'hunter2')
})
