import t from 'tap'
import { claimsOf, newEmail, OPERATOR, PASSWORD, startApp, tokenIn } from '../support/app.ts'

const k = await startApp(t)
const NEW_PASSWORD = 'a wholly different password'
const use = async (route, token, password = NEW_PASSWORD) =>
  (await k.post(`/auth/${route}`, { token, password })).statusCode

t.test('nobody can plant a password on an address, whoever registers first', async (t) => {
  for (const order of [
    ['owner', 'stranger'],
    ['stranger', 'owner'],
  ]) {
    const email = newEmail()
    const passwords = { owner: PASSWORD, stranger: NEW_PASSWORD }
    const tokens = {}
    for (const who of order) {
      await k.post('/auth/register', { email, password: passwords[who] })
      tokens[who] = await k.lastToken(email)
    }
    t.equal(await use('verify-email', tokens.stranger, passwords.owner), 401, 'the owner opens the wrong mail')
    t.equal(await use('verify-email', tokens.owner, passwords.owner), 204)
    t.equal(await use('verify-email', tokens.stranger, passwords.stranger), 400)
    t.equal((await k.login({ email, password: passwords.stranger })).statusCode, 401)
    t.equal((await k.login({ email })).statusCode, 200)
  }
})

t.test('logins tried before verifying do not lock out the new owner', async (t) => {
  const user = { email: newEmail() }
  for (let i = 0; i < 6; i++) await k.login(user)
  await k.signUp(user)
  t.equal((await k.login(user)).statusCode, 200)
})

t.test('a refused password names its fault and does not spend the link', async (t) => {
  const user = await k.signUp()
  const token = await k.resetToken(user.email)
  const refusals = [
    ['elevenchars', /at least 12/],
    ['🔑'.repeat(11), /at least 12/],
    ['x'.repeat(1025), /at most 1024/],
    [user.email.toUpperCase(), /the email address/],
    ['Q1w2e3r4t5y6', /most common/],
  ]
  for (const [password, detail] of refusals) {
    const response = await k.post('/auth/reset-password', { token, password })
    t.match(response.json(), { status: 400, code: 'password_refused', field: 'password', detail })
  }
  t.equal(await use('reset-password', token, '🔑'.repeat(1024)), 204)
})

t.test(
  'a reset ends every session, clears the lockout, voids other links, tells the owner, signs nobody in',
  async (t) => {
    const user = await k.signUp()
    const sessions = [await k.signIn(user), await k.signIn(user)]
    for (let i = 0; i < 5; i++) await k.login({ ...user, password: 'wrong' })
    const [earlier, later] = [await k.resetToken(user.email), await k.resetToken(user.email)]

    const response = await k.post('/auth/reset-password', { token: earlier, password: NEW_PASSWORD })
    t.same([response.statusCode, response.body, response.cookies], [204, '', []])
    for (const { accessToken, refreshToken } of sessions) {
      t.equal((await k.session(accessToken)).statusCode, 401)
      t.equal((await k.refresh(refreshToken)).statusCode, 401)
    }
    t.same([await use('reset-password', earlier), await use('reset-password', later)], [400, 400])
    t.match((await k.mailTo(user.email)).at(-1).subject, /password was changed/)
    t.equal((await k.login({ ...user, password: NEW_PASSWORD })).statusCode, 200)
    t.equal((await k.login(user)).statusCode, 401)
  },
)

t.test('a link serves only its purpose, and only for its lifetime', async (t) => {
  const purposes = {
    'verify-email': [48 * 3600, (email) => k.post('/auth/register', { email, password: NEW_PASSWORD })],
    'reset-password': [3600, (email) => k.signUp({ email }).then(() => k.resetToken(email))],
    'set-password': [7 * 86_400, (email) => k.app.enrolment.invite(email, OPERATOR)],
  }
  for (const [route, [lifetime, ask]] of Object.entries(purposes)) {
    const emails = [newEmail(), newEmail()]
    for (const email of emails) await ask(email)
    const [inTime, late] = [await k.lastToken(emails[0]), await k.lastToken(emails[1])]
    for (const other of Object.keys(purposes).filter((name) => name !== route)) t.equal(await use(other, inTime), 400)
    await k.passTime(lifetime - 60)
    t.equal(await use(route, inTime), 204, route)
    t.equal(claimsOf((await k.signIn({ email: emails[0], password: NEW_PASSWORD })).accessToken).email_verified, true)
    await k.passTime(61)
    t.equal(await use(route, late), 400)
  }
})

t.test('disabling voids links and sessions for good, and no new link is sent', async (t) => {
  const user = await k.signUp()
  const { accessToken, refreshToken } = await k.signIn(user)
  const token = await k.resetToken(user.email)
  await k.app.revocation.setStatus(user.id, 'disabled', OPERATOR)
  t.equal(await k.resetToken(user.email), token)
  await k.app.revocation.setStatus(user.id, 'active', OPERATOR)
  t.equal(await use('reset-password', token), 400)
  t.equal((await k.session(accessToken)).statusCode, 401)
  t.equal((await k.refresh(refreshToken)).statusCode, 401)
  t.equal((await k.login(user)).statusCode, 200)
})

t.test('asking for a reset looks the same for any address, also past the limit on mail', async (t) => {
  const user = await k.signUp()
  const unknown = newEmail()
  const answers = new Set()
  for (let i = 0; i < 7; i++) {
    for (const email of [user.email, unknown]) {
      const { statusCode, body, headers } = await k.post('/auth/request-password-reset', { email })
      answers.add(JSON.stringify([statusCode, body, { ...headers, date: undefined }]))
    }
  }
  t.same(
    [...answers].map((answer) => JSON.parse(answer)[0]),
    [202],
  )
  const resets = async () => (await k.mailTo(user.email)).filter((mail) => /^Reset/.test(mail.subject))
  t.equal((await resets()).length, 5)
  t.same(await k.mailTo(unknown), [])
  await k.passTime(3601)
  await k.resetToken(user.email)
  t.equal((await resets()).length, 6)
})

t.test('links come from PUBLIC_URL, never from the request', async (t) => {
  const email = newEmail()
  const headers = { host: 'evil.example', 'x-forwarded-host': 'evil.example' }
  await k.post('/auth/register', { email, password: PASSWORD }, { headers })
  const [mail] = await k.mailTo(email)
  t.ok(mail.text.includes(`\nhttp://localhost:3000/ui/verify#token=${tokenIn(mail)}\n`))
})

t.test('registration can be turned off', async (t) => {
  const closed = await startApp(t, { registrationEnabled: false })
  const response = await closed.post('/auth/register', { email: newEmail(), password: PASSWORD })
  t.match(response.json(), { status: 403, code: 'registration_disabled' })
})
