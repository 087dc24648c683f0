import t from 'tap'
import { newEmail, OPERATOR, ORIGIN, SECRETS, startApp, tokenIn } from '../support/app.ts'

t.test('a dump of the database and the logs of a full run hold no password, secret or raw token', async (t) => {
  const k = await startApp(t, { logLevel: 'trace' })
  const passwords = ['the first password', 'a mistyped password', 'the second password', 'the invited password']
  const user = await k.signUp({ password: passwords[0] })
  await k.login({ ...user, password: passwords[1] })
  const retryKey = 'a retry key of sufficient length'
  const first = await k.signIn(user)
  const second = (await k.refresh(first.refreshToken, retryKey)).json()
  await k.refresh(first.refreshToken)
  await k.session(second.accessToken, `?token=${second.accessToken}`)
  await k.get(`/nowhere/${second.refreshToken}`)
  await k.post('/auth/login', `{"password":"${passwords[0]}"`, { headers: { 'content-type': 'application/json' } })
  const [cookie] = (await k.login(user, { headers: { origin: ORIGIN } })).cookies
  await k.post('/auth/logout', {}, { headers: { origin: ORIGIN, cookie: `${cookie.name}=${cookie.value}` } })
  await k.post('/auth/reset-password', { token: await k.resetToken(user.email), password: passwords[2] })
  const invited = newEmail()
  await k.app.enrolment.invite(invited, OPERATOR)
  await k.post('/auth/set-password', { token: await k.lastToken(invited), password: passwords[3] })
  await k.post('/auth/register', { email: newEmail(), password: passwords[1] })
  await k.post('/auth/request-password-reset', { email: invited })

  // Taken while two mails still wait in the queue.
  const dump = await k.dump()
  await k.app.mailer.flush()
  const links = k.mailbox.map(tokenIn).filter(Boolean)
  t.equal(links.length, 5)
  const tokens = [...links, cookie.value, first.refreshToken, second.refreshToken]
  const secrets = [...passwords, ...Object.values(SECRETS), ...tokens, retryKey, first.accessToken, second.accessToken]
  const spellings = [
    ...secrets,
    ...secrets.map((secret) => Buffer.from(secret).toString('hex')),
    ...tokens.map((token) => Buffer.from(token, 'base64url').toString('hex')),
  ]
  const everything = JSON.stringify([dump, k.logs])
  t.ok(everything.includes(user.email) && k.logs.length > 15, 'the search has something to search')
  t.same(
    spellings.filter((spelling) => everything.includes(spelling)),
    [],
  )
  t.notMatch(JSON.stringify([dump.audit_events, dump.outbox, dump.lockout_hits, k.logs]), /@example|\b10\.0\.0\./)
})
