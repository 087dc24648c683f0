import t from 'tap'
import { newAddress, newEmail, PASSWORD, startApp } from '../support/app.ts'
import { needsPostgres } from '../support/programs.ts'

const k = await startApp(t, { trustProxy: '192.0.2.0/24' })

async function fail(user, times, extra) {
  for (let i = 0; i < times; i++) await k.login({ email: user?.email ?? newEmail(), password: 'wrong' }, extra)
}
const status = async (user, extra) => (await k.login(user, extra)).statusCode
const count = async (table) => (await k.dump())[table].length

t.test('after four failures the right password works and clears them; after five it does not', async (t) => {
  const user = await k.signUp()
  await fail(user, 4)
  t.equal(await status(user), 200)
  await fail(user, 4)
  t.equal(await status(user), 200)
  await fail(user, 5)
  t.equal(await status(user), 401)
  await k.passTime(31)
  t.equal(await status(user), 200)
})

t.test('a lock ends when it was set to, however often the person tries meanwhile', async (t) => {
  const user = await k.signUp()
  const from = { ip: newAddress() }
  await fail(user, 5, from)
  for (let i = 0; i < 5; i++) {
    await k.passTime(4)
    t.equal(await status(user, from), 401)
  }
  await k.passTime(11)
  t.equal(await status(user, from), 200)
})

t.test('the first attempt of each lock counts towards the next', async (t) => {
  const user = await k.signUp()
  await fail(user, 5 + 10)
  await k.passTime(31)
  await fail(user, 1 + 10)
  await k.passTime(31)
  await fail(user, 1)
  await k.passTime(200)
  t.equal(await status(user), 401, 'the ninth hit reached the second rung')
  await k.passTime(101)
  t.equal(await status(user), 200)
})

t.test('a lock does not end early when the failures that led to it leave the window', async (t) => {
  const user = await k.signUp()
  await fail(user, 4)
  await k.passTime(895)
  await fail(user, 1)
  await k.passTime(10)
  t.equal(await status(user), 401)
})

t.test('a database clock that is set back lengthens no lock', async (t) => {
  const own = await startApp(t)
  const user = await own.signUp()
  for (let i = 0; i < 5; i++) await own.login({ ...user, password: 'wrong' })
  await own.passTime(-7200 + 31)
  await own.signIn(user)
  for (let i = 0; i < 5; i++) await own.login({ ...user, password: 'wrong' })
  t.equal((await own.login(user)).statusCode, 401, 'new failures still count')
  await own.app.housekeeping.cleanUp()
  t.same(await own.query(`select from keyturn.lockout_hits where at > now() + interval '1 hour'`), [])
})

t.test('failures slide out of the window', async (t) => {
  const user = await k.signUp()
  await fail(user, 4)
  await k.passTime(901)
  await fail(user, 4)
  t.equal(await status(user), 200)
})

t.test(
  'a blocked client gets 429 before any hashing; success on another address neither clears nor adds; refresh is exempt',
  async (t) => {
    const user = await k.signUp()
    const from = { ip: newAddress() }
    await fail(undefined, 19, from)
    await k.signIn(user, from)
    const { refreshToken } = await k.signIn(user, from)
    await fail(undefined, 1, from)
    const verifies = t.capture(k.app.passwordHasher, 'verify')
    const blocked = await k.login(user, from)
    t.equal(blocked.statusCode, 429)
    t.ok(blocked.headers['retry-after'] > 0 && blocked.headers['retry-after'] <= 30)
    t.equal(verifies().length, 0)
    verifies.restore()
    t.equal((await k.post('/auth/refresh', { refreshToken }, from)).statusCode, 200)
    t.equal(await status(user), 200, 'other clients go on')
  },
)

t.test('a 429 decided after the verify ignores the password and records no hit', async (t) => {
  const user = await k.signUp()
  const { verify } = k.app.passwordHasher
  for (const password of [PASSWORD, 'wrong']) {
    const from = { ip: newAddress() }
    let hits
    k.app.passwordHasher.verify = async (...args) => {
      k.app.passwordHasher.verify = verify
      await fail(undefined, 20, from)
      hits = await count('lockout_hits')
      return verify(...args)
    }
    t.equal(await status({ ...user, password }, from), 429)
    t.equal(await count('lockout_hits'), hits)
  }
})

t.test('the right password on a locked address is a failure of the client too', async (t) => {
  const user = await k.signUp()
  const from = { ip: newAddress() }
  await fail(user, 5)
  for (let i = 0; i < 20; i++) await k.login(user, from)
  t.equal(await status({ email: newEmail() }, from), 429)
})

t.test('buckets follow the real client', async (t) => {
  const via = (hops, ip = '192.0.2.1') => ({ ip, headers: { 'x-forwarded-for': hops } })
  const spellings = {
    'a forged header from a stranger': (i) => via(`198.51.100.${i}`, '203.0.113.1'),
    'forged hops before the proxy’s own': (i) => via(`198.51.100.${i}, 203.0.113.2, 192.0.2.9:${4000 + i}`),
    'ports and the IPv4-mapped form': (i) => via(i % 2 ? `203.0.113.3:${4000 + i}` : '::ffff:203.0.113.3'),
    'one IPv6 /64': (i) => via(i % 2 ? `2001:db8:0:1::${i}` : `[2001:DB8:0:1:${i}::1]:443`),
  }
  for (const [name, spell] of Object.entries(spellings)) {
    const statuses = []
    for (let i = 0; i < 21; i++) statuses.push(await status({ email: newEmail() }, spell(i)))
    t.same(statuses, [...Array(20).fill(401), 429], name)
  }
  t.equal(await status({ email: newEmail() }, via('2001:db8:0:2::1')), 401, 'the next /64 is another client')
  t.equal(k.logs.filter((line) => /Ignoring X-Forwarded-For/.test(line.msg)).length, 1)
})

t.test('routes that send mail count every call per client, and links only their failures', async (t) => {
  const strict = await startApp(t, { lockoutIpLadder: '3:30', lockoutMailLadder: '3:30' })
  const body = { email: newEmail(), password: PASSWORD, token: 'unknown' }
  for (const route of ['register', 'verify-email', 'request-password-reset', 'reset-password', 'set-password']) {
    const from = { ip: newAddress() }
    const blocked = []
    for (let i = 0; i < 4; i++) blocked.push((await strict.post(`/auth/${route}`, body, from)).statusCode === 429)
    t.same(blocked, [false, false, false, true], route)
  }
})

t.test('guesses at the password of a registration are locked out too', async (t) => {
  const email = newEmail()
  await k.post('/auth/register', { email, password: PASSWORD })
  const token = await k.lastToken(email)
  const verify = async (password) => (await k.post('/auth/verify-email', { token, password })).statusCode
  for (let i = 0; i < 5; i++) await verify('wrong')
  t.equal(await verify(PASSWORD), 401)
  await k.passTime(31)
  t.equal(await verify(PASSWORD), 204)
})

t.test('blocked and garbage requests grow neither the audit trail nor a bucket without bound', async (t) => {
  const fresh = await startApp(t)
  const user = await fresh.signUp()
  fresh.app.passwordHasher.verify = async () => false
  for (let i = 0; i < 60; i++) await fresh.login(user)
  t.ok((await fresh.events('login_failed')).length <= 5 + 2)
  const [{ hits }] = await fresh.query('select count(*)::int as hits from keyturn.lockout_hits where blocked')
  t.ok(hits <= 14)
  for (let i = 0; i < 200; i++) await fresh.login({ email: newEmail() })
  t.ok((await fresh.events('login_failed')).length <= 7 + 2 * 64)
})

t.test('the coarse limit applies to an address, but never to probes or session checks', async (t) => {
  const limited = await startApp(t, { rateLimitPerMinute: 3 })
  const { accessToken: token } = await limited.signIn(await limited.signUp())
  const ip = newAddress()
  for (let i = 0; i < 3; i++) t.equal((await limited.post('/auth/refresh', {}, { ip })).statusCode, 401)
  t.match(await limited.post('/auth/refresh', {}, { ip }), { statusCode: 429, headers: { 'retry-after': /^\d+$/ } })
  for (const url of ['/healthz', '/readyz', '/auth/session', '/.well-known/jwks.json']) {
    t.equal((await limited.get(url, { ip, token })).statusCode, 200, url)
  }
})

t.test('when the lock falls during the hash, the right password takes the steps of a wrong one', async (t) => {
  const { verify } = k.app.passwordHasher
  const steps = []
  for (const password of [PASSWORD, 'wrong']) {
    const user = await k.signUp()
    let transactions
    k.app.passwordHasher.verify = async (...args) => {
      k.app.passwordHasher.verify = verify
      await fail(user, 5)
      transactions = t.capture(k.app.db, 'transaction', k.app.db.transaction)
      return verify(...args)
    }
    t.equal(await status({ ...user, password }), 401)
    steps.push(transactions().length)
    transactions.restore()
  }
  t.equal(steps[0], steps[1])
})

t.test('a database whose default isolation is stricter still gets READ COMMITTED', needsPostgres, async (t) => {
  const first = await startApp(t)
  const [{ name }] = await first.query('select current_database() as name')
  await first.query(`alter database ${name} set default_transaction_isolation = 'repeatable read'`)
  const second = await startApp(t, { beside: first })
  t.same(await second.query('show transaction_isolation'), [{ transaction_isolation: 'read committed' }])
})
