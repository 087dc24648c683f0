import { hash, parseOptions } from '@node-rs/argon2'
import { sql } from 'drizzle-orm'
import t from 'tap'
import { claimsOf, newEmail, OPERATOR, PASSWORD, startApp } from '../support/app.ts'

const k = await startApp(t)
const { passwordHasher } = k.app

function spy(t, method) {
  const original = passwordHasher[method]
  const calls = []
  passwordHasher[method] = (...args) => {
    calls.push(args)
    return original(...args)
  }
  t.teardown(() => {
    passwordHasher[method] = original
  })
  return calls
}

const shape = ({ statusCode, body, headers: { date, ...headers } }) => ({ statusCode, body, headers })
const storeHash = (id, stored) =>
  k.query(sql`update keyturn.accounts set password_hash = ${stored} where subject_id = ${id}`)
const account = (id) => k.app.accounts.findById(k.app.db.pool, id)

t.test('every failing login runs one verify with the same parameters and answers with the same bytes', async (t) => {
  const [wrong, locked, disabled, revoked] = [await k.signUp(), await k.signUp(), await k.signUp(), await k.signUp()]
  for (let i = 0; i < 5; i++) await k.login({ ...locked, password: 'wrong' })
  await k.app.revocation.setStatus(disabled.id, 'disabled', OPERATOR)
  await k.app.revocation.setBindingState({ provider: 'password', providerSubject: revoked.id }, 'revoked', OPERATOR)
  const [pending, invited] = [{ email: newEmail() }, { email: newEmail() }]
  await k.post('/auth/register', { ...pending, password: PASSWORD })
  await k.app.enrolment.invite(invited.email, OPERATOR)

  const branches = {
    unknown_address: { email: newEmail() },
    wrong_password: { ...wrong, password: 'not the password' },
    locked,
    disabled,
    binding_revoked: revoked,
    not_verified: pending,
    no_password: invited,
  }
  const expected = shape(await k.login({ ...wrong, password: '' }))
  t.match(JSON.parse(expected.body), { status: 401, code: 'invalid_credentials' })
  const [verifies, hashes] = [spy(t, 'verify'), spy(t, 'hash')]
  for (const [reason, user] of Object.entries(branches)) {
    t.strictSame(shape(await k.login(user)), expected, reason)
    const costs = verifies.splice(0).map(([stored]) => parseOptions(stored))
    t.equal(costs.length, 1)
    t.hasStrict(costs[0], { algorithm: 2, memoryCost: 19456, timeCost: 2, parallelism: 1, outputLen: 32 })
    t.equal((await k.events('login_failed')).at(-1).reason, reason, 'only the audit trail has the reason')
  }
  t.equal(hashes.length, 0)
})

t.test('registering and then logging in does not show whether the address was taken', async (t) => {
  const taken = await k.signUp()
  const [verifies, hashes] = [spy(t, 'verify'), spy(t, 'hash')]
  const seen = []
  for (const email of [taken.email, newEmail()]) {
    const user = { email, password: 'the password of a stranger' }
    const answers = [shape(await k.post('/auth/register', user)), shape(await k.login(user))]
    seen.push({ answers, hashes: hashes.splice(0).length, verifies: verifies.splice(0).length })
  }
  t.strictSame(seen[0], seen[1])
  t.match(seen[0], { answers: [{ statusCode: 202 }, { statusCode: 401 }], hashes: 1, verifies: 1 })
  t.match((await k.mailTo(taken.email)).at(-1).subject, /already have/, 'the owner is told')
  await k.signIn(taken)
})

t.test('every character of a password counts, in either normal form', async (t) => {
  const password = ` ${'x'.repeat(80)}caf\u00e9 🔑 密码 `
  const user = await k.signUp({ password })
  t.equal((await k.login({ ...user, password: password.normalize('NFD') })).statusCode, 200)
  for (const near of [password.trim(), password.slice(0, 72), password.replace('🔑', '🔒'), password.toUpperCase()]) {
    t.equal((await k.login({ ...user, password: near })).statusCode, 401)
  }
})

t.test('one account answers to its address in any case and either spelling of the domain', async (t) => {
  const user = await k.signUp({ email: 'a.b+c@xn--strae-oqa.example' })
  for (const email of [' A.B+C@Straße.Example ', 'ａ.b+c@XN--STRAE-OQA.example']) {
    t.equal(claimsOf((await k.signIn({ email })).accessToken).sub, user.id)
  }
  for (const email of ['a.b+c@strasse.example', 'ab+c@straße.example', 'a.b@straße.example']) {
    t.equal((await k.login({ email })).statusCode, 401)
  }
})

t.test('a hash of another cost is replaced at the next successful login, and only then', async (t) => {
  const user = await k.signUp()
  const old = await hash(PASSWORD, { memoryCost: 4096, timeCost: 1 })
  await storeHash(user.id, old)
  await k.login({ ...user, password: 'wrong' })
  t.equal((await account(user.id)).passwordHash, old)
  await k.signIn(user)
  t.match(await account(user.id), { passwordHash: /^\$argon2id\$v=19\$m=19456,t=2,p=1\$/, credentialVersion: 1 })
  await k.signIn(user)
})

t.test('an unreadable hash looks like a wrong password, and is logged', async (t) => {
  const user = await k.signUp()
  await storeHash(user.id, 'damaged')
  t.strictSame(shape(await k.login(user)), shape(await k.login({ email: newEmail() })))
  t.ok(k.logs.some((line) => /hash is unreadable/.test(line.msg)))
})

t.test('a hashing thread that dies gives 503, and counts no failure', async (t) => {
  const fresh = await startApp(t)
  process.once('worker', (worker) => worker.terminate())
  t.equal((await fresh.login({ email: newEmail() })).statusCode, 503)
  t.same((await fresh.dump()).lockout_hits, [])
  t.equal((await fresh.login({ email: newEmail() })).statusCode, 401)
})

t.test('a full hash queue answers 503 with Retry-After and counts no failure', async (t) => {
  const small = await startApp(t, { hashQueueLimit: 0 })
  const occupying = Promise.allSettled(Array.from({ length: 64 }, () => small.app.passwordHasher.hash(PASSWORD)))
  const overflow = small.app.passwordHasher.verify(passwordHasher.decoy, PASSWORD)
  await t.rejects(overflow, { code: 'busy' })
  small.app.passwordHasher.verify = () => overflow
  t.match(await small.login({ email: newEmail() }), { statusCode: 503, headers: { 'retry-after': '1' } })
  t.same((await small.dump()).lockout_hits, [])
  await occupying
})
