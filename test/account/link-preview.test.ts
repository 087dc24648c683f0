import t from 'tap'
import { newEmail, OPERATOR, PASSWORD, startApp, tokenIn } from '../support/app.ts'
import { addPasskey, freezeClock, newAuthenticator, withTotp } from '../support/factors.ts'

const APP = 'https://app.example.com'
const k = await startApp(t, { allowedOrigins: [APP] })
const OTHER = 'a wholly different password'
const preview = async (token) => (await k.post('/auth/link', { token })).json()
const post = async (...args) => (await k.post(...args)).json()

t.test('a link says what it is for, and afterwards that it was used', async (t) => {
  const [typed, email] = ['ada@bücher.example', 'ada@xn--bcher-kva.example']
  await k.post('/auth/register', { email: typed, password: PASSWORD })
  const first = await k.lastToken(email)
  await k.post('/auth/register', { email, password: PASSWORD })
  const token = await k.lastToken(email)
  t.hasStrict(await preview(token), { email, displayEmail: typed, subjectId: null, needsNewPassword: false })
  t.equal((await k.post('/auth/verify-email', { token, password: PASSWORD })).statusCode, 204)
  t.match([await preview(token), await preview(first)], [{ reason: 'used' }, { reason: 'expired' }])

  await addPasskey(k, (await k.signIn({ email })).accessToken)
  const reset = await k.resetToken(email)
  t.hasStrict(await preview(reset), { purpose: 'password_reset', needsNewPassword: true, hasPasskeys: true })
  await k.post('/auth/reset-password', { token: reset, password: OTHER })
  t.match(await preview(reset), { code: 'invalid_link', reason: 'used' })
  await k.app.userAdmin.delete(email, OPERATOR)
  t.notMatch(JSON.stringify((await k.dump()).account_tokens), email, 'deleting the account erases its spent links')
})

t.test('returnTo reaches the mail only from an allowed origin', async (t) => {
  const { email } = await k.signUp()
  for (const route of ['register', 'request-password-reset']) {
    const body = { email: route === 'register' ? newEmail() : email, password: PASSWORD }
    t.match(await post(`/auth/${route}`, { ...body, returnTo: `${APP}.evil.example/` }), { field: 'returnTo' })
    await k.post(`/auth/${route}`, { ...body, returnTo: `${APP}/notes` })
    t.match((await k.mailTo(body.email)).at(-1).text, `?return_to=${encodeURIComponent(`${APP}/notes`)}#token=`)
  }
})

t.test('a reset for a pending registration, and a sign-up of an invited person, both lead on', async (t) => {
  const [pending, invited] = [newEmail(), newEmail()]
  await k.post('/auth/register', { email: pending, password: PASSWORD })
  const token = await k.resetToken(pending)
  t.hasStrict(await preview(token), { purpose: 'email_verification', needsNewPassword: true })
  t.equal((await k.post('/auth/verify-email', { token, password: PASSWORD })).statusCode, 401)
  await k.post('/auth/verify-email', { token, newPassword: OTHER })
  await k.signIn({ email: pending, password: OTHER })

  await k.app.enrolment.invite(invited, OPERATOR)
  await k.post('/auth/register', { email: invited, password: PASSWORD })
  t.hasStrict(await preview(tokenIn((await k.mailTo(invited))[1])), { purpose: 'set_initial_password' })
})

t.test('a pending change of address shows, taken or not, until it is cancelled', async (t) => {
  const { accessToken: token } = await k.signIn(await k.signUp())
  const pending = async () => (await k.get('/account', { token })).json().pendingEmail
  const free = newEmail()
  for (const email of [(await k.signUp()).email, free]) {
    await k.post('/account/email', { email, password: PASSWORD }, { token })
    t.equal(await pending(), email)
  }
  await k.request('DELETE', '/account/email', undefined, { token })
  t.equal(await pending(), null)
  t.match(await preview(await k.lastToken(free)), { reason: 'expired' })
})

t.test('mail is in the stored language, which starts as the browser’s', async (t) => {
  const user = { email: newEmail(), password: PASSWORD }
  const german = { headers: { 'accept-language': 'de-AT,de;q=0.9' } }
  await k.post('/auth/register', user, german)
  await k.post('/auth/verify-email', { ...user, token: await k.lastToken(user.email) }, german)
  const { accessToken: token } = await k.signIn(user)
  const edit = async (locale) => (await k.request('PATCH', '/account', { locale }, { token })).json()
  t.match(await edit('not a tag'), { status: 400, field: 'locale' })
  await k.resetToken(user.email)
  t.match(await edit('pt_br'), { locale: 'pt-BR' })
  await k.resetToken(user.email)
  t.same(
    (await k.mailTo(user.email)).map(({ html }) => /lang="(.*?)"/.exec(html)[1]),
    ['de', 'de', 'pt-BR'],
  )
})

t.test('a refused password names its reason', async (t) => {
  const { accessToken: token } = await k.signIn(await k.signUp())
  const change = (newPassword) => post('/account/password', { currentPassword: PASSWORD, newPassword }, { token })
  t.match(await change('short'), { reason: 'too_short', params: { min: 12 } })
  t.match([await change(' '.repeat(12)), await change(PASSWORD)], [{ reason: 'blank' }, { reason: 'unchanged' }])
})

t.test('a code given as proof is spent with the passkey, not by a prompt that is cancelled', async (t) => {
  freezeClock(t)
  const user = await withTotp(k)
  const extra = { token: user.before.accessToken }
  const begin = (code) => post('/account/passkeys/options', { password: PASSWORD, code }, extra)
  const add = (options) => k.post('/account/passkeys', { credential: newAuthenticator().create(options) }, extra)
  for (const code of [user.recoveryCodes[0], user.code()]) {
    await begin(code)
    t.equal((await add(await begin(code))).statusCode, 200)
    t.match(await begin(code), { code: 'wrong_code' })
  }
  const options = await begin(user.recoveryCodes[1])
  await user.answer(user.recoveryCodes[1])
  t.match((await add(options)).json(), { code: 'wrong_code' }, 'unless it was spent meanwhile')
})

t.test('a passkey of another account starts no session when one account is asked for', async (t) => {
  const [ada, dee] = [await k.signUp(), await k.signUp()]
  const { assertion } = await addPasskey(k, (await k.signIn(dee)).accessToken)
  const signIn = async (subjectId) => post('/auth/passkey', { credential: await assertion(), subjectId })
  t.match([await signIn(ada.id), await signIn(dee.id)], [{ reason: 'other_account' }, { accessToken: String }])
})
