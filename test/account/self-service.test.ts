import { sql } from 'drizzle-orm'
import t from 'tap'
import { claimsOf, newEmail, OPERATOR, PASSWORD, startApp, tokenIn } from '../support/app.ts'

const k = await startApp(t)
const NEW_PASSWORD = 'a wholly different password'
const FIREFOX = 'Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0'

async function signedIn(user, extra) {
  const owner = user ?? (await k.signUp())
  const tokens = await k.signIn(owner, extra)
  const call = (method, path, body) =>
    k.request(method, `/account${path}`, body, { ...extra, token: tokens.accessToken })
  const alive = async () => (await k.session(tokens.accessToken)).statusCode === 200
  return { ...owner, ...tokens, sid: claimsOf(tokens.accessToken).sid, call, alive }
}
const confirm = async (token, password = PASSWORD) =>
  (await k.post('/auth/confirm-email', { token, password })).statusCode
const subjects = async (email) => (await k.mailTo(email)).map((mail) => mail.subject)

t.test('a user sees and ends their own sessions, and nobody else’s', async (t) => {
  const me = await signedIn(undefined, { ip: '203.0.113.7', headers: { 'user-agent': FIREFOX } })
  const [second, third, stranger] = [await signedIn(me), await signedIn(me), await signedIn()]
  t.match((await me.call('GET', '')).json(), { id: me.id, email: me.email, emailVerified: true, createdAt: /Z$/ })
  await k.passTime(60)
  await k.refresh(me.refreshToken)
  const { sessions } = (await me.call('GET', '/sessions')).json()
  t.same(
    sessions.map(({ id, current }) => [id, current]),
    [
      [me.sid, true],
      [third.sid, false],
      [second.sid, false],
    ],
  )
  t.hasStrict(sessions[0], { device: 'Firefox on Linux', address: '203.0.113.7' })
  t.ok(sessions[0].lastUsedAt > sessions[0].authenticatedAt)

  const end = async (id) => (await me.call('DELETE', `/sessions/${id}`)).statusCode
  t.same(
    [await end(stranger.sid), await end('nonsense'), await end(`urn:uuid:${me.sid}`), await end('')],
    [404, 400, 400, 400],
  )
  t.equal(await end(second.sid), 204)
  t.same([await second.alive(), await third.alive()], [false, true])
  await me.call('DELETE', '/sessions')
  t.same([await me.alive(), await third.alive(), await stranger.alive()], [true, false, true])
})

t.test('changing the password ends the other sessions, voids links and sends a notice', async (t) => {
  const me = await signedIn()
  const other = await signedIn(me)
  const token = await k.resetToken(me.email)
  const change = (currentPassword, newPassword) => me.call('POST', '/password', { currentPassword, newPassword })
  t.match((await change('wrong', NEW_PASSWORD)).json(), { status: 403, code: 'wrong_password' })
  t.match((await change(PASSWORD, 'short')).json(), { status: 400, field: 'newPassword' })
  t.equal((await change(PASSWORD, NEW_PASSWORD)).statusCode, 204)
  t.same([await me.alive(), await other.alive()], [true, false])
  t.equal((await k.post('/auth/reset-password', { token, password: PASSWORD })).statusCode, 400)
  t.match((await subjects(me.email)).at(-1), /password was changed/)
  t.same([(await k.login(me)).statusCode, (await k.login({ ...me, password: NEW_PASSWORD })).statusCode], [401, 200])
})

const GUARDED = {
  '/password': (password) => ({ currentPassword: password, newPassword: NEW_PASSWORD }),
  '/email': (password) => ({ email: newEmail(), password }),
  '/delete': (password) => ({ password }),
}

t.test('a stolen session buys no extra guesses at the password', async (t) => {
  for (const [path, body] of Object.entries(GUARDED)) {
    const me = await signedIn()
    for (let i = 0; i < 5; i++) await me.call('POST', path, body('wrong'))
    t.equal((await me.call('POST', path, body(PASSWORD))).statusCode, 403, path)
    t.equal((await k.login(me)).statusCode, 401)
  }
})

t.test('a reset that commits while the password is checked wins', async (t) => {
  const { verify } = k.app.passwordHasher
  for (const [path, body] of Object.entries(GUARDED)) {
    const thief = await signedIn()
    const owner = { email: thief.email, password: 'what the owner chose at the reset' }
    k.app.passwordHasher.verify = async (...args) => {
      k.app.passwordHasher.verify = verify
      await k.post('/auth/reset-password', { token: await k.resetToken(owner.email), password: owner.password })
      return verify(...args)
    }
    t.equal((await thief.call('POST', path, body(PASSWORD))).statusCode, 401, path)
    t.equal((await k.login(owner)).statusCode, 200)
  }
})

t.test('a new address needs its link and the password, keeps the id, and voids links to the old one', async (t) => {
  const me = await signedIn()
  const email = newEmail()
  const oldLink = await k.resetToken(me.email)
  await k.post('/auth/register', { email, password: NEW_PASSWORD })
  const registration = await k.lastToken(email)
  t.equal((await me.call('POST', '/email', { email: email.toUpperCase(), password: PASSWORD })).statusCode, 202)
  const token = await k.lastToken(email)
  t.equal(await confirm(token, 'what the mailbox’s owner might type'), 401)
  t.equal((await k.login({ email })).statusCode, 401)
  t.same([await confirm(token), await confirm(token)], [204, 400])

  t.hasStrict(claimsOf((await k.refresh(me.refreshToken)).json().accessToken), { sub: me.id, email })
  t.same([(await k.login(me)).statusCode, (await k.login({ email })).statusCode], [401, 200])
  t.equal((await k.post('/auth/reset-password', { token: oldLink, password: NEW_PASSWORD })).statusCode, 400)
  t.equal((await k.post('/auth/verify-email', { token: registration, password: NEW_PASSWORD })).statusCode, 400)
  t.match((await subjects(me.email)).slice(-2), [/was requested/, /was changed/])
})

t.test('asking for a taken address reveals nothing, and cannot take it', async (t) => {
  const [taken, free] = [(await k.signUp()).email, newEmail()]
  const seen = []
  for (const email of [taken, free]) {
    const me = await signedIn()
    const { statusCode, body } = await me.call('POST', '/email', { email, password: PASSWORD })
    seen.push([statusCode, body, await subjects(me.email)])
  }
  t.strictSame(seen[0], seen[1])
  t.equal(tokenIn((await k.mailTo(taken)).at(-1)), undefined)
  const late = await k.lastToken(free)
  await k.signUp({ email: free })
  t.equal(await confirm(late), 409)
})

t.test('an unverified account signs in as such, and can verify its address', async (t) => {
  const user = await k.signUp()
  await k.query(sql`update keyturn.accounts set email_verified = false where subject_id = ${user.id}`)
  const me = await signedIn(user)
  t.equal(claimsOf(me.accessToken).email_verified, false)
  t.equal((await me.call('POST', '/verification-mail')).statusCode, 202)
  t.equal(
    (await k.post('/auth/verify-email', { token: await k.lastToken(me.email), password: PASSWORD })).statusCode,
    204,
  )
  t.hasStrict((await me.call('GET', '')).json(), { id: me.id, emailVerified: true })
})

t.test('deleting removes what is personal, and the id never comes back', async (t) => {
  const traces = { ip: '198.51.100.77', headers: { 'user-agent': 'A rare browser' } }
  const me = await signedIn(undefined, traces)
  const { passwordHash } = await k.app.accounts.findById(k.app.db.pool, me.id)
  const personal = [me.email, passwordHash, traces.ip, 'A rare browser']
  const kept = async () => {
    const dump = JSON.stringify(await k.dump())
    return personal.filter((value) => dump.includes(value))
  }
  await k.post('/auth/request-password-reset', { email: me.email })
  t.same(await kept(), personal)

  t.equal((await me.call('POST', '/delete', { password: PASSWORD })).statusCode, 204)
  t.same(await kept(), [])
  t.same(
    [await me.alive(), (await k.refresh(me.refreshToken)).statusCode, (await k.login(me)).statusCode],
    [false, 401, 401],
  )
  t.match((await subjects(me.email)).slice(1), [/was deleted/], 'the queued reset link is not sent')
  await t.rejects(k.app.revocation.setStatus(me.id, 'active', OPERATOR), { code: 'conflict' })
  t.not((await k.signUp(me)).id, me.id)
})
