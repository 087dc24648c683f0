import { TOTP } from 'otpauth'
import t from 'tap'
import { claimsOf, PASSWORD, startApp } from '../support/app.ts'
import { addPasskey, freezeClock, newAuthenticator, withTotp } from '../support/factors.ts'
import { give, newName, setColumns, userWithoutAddress } from '../support/people.ts'

const k = await startApp(t)
const NEW = 'a wholly different password'
const post = async (route, body, on = k) => (await on.post(`/auth/${route}`, body)).json()
const login = async (user, on = k) => (await on.login(user)).json()

/** Offers the challenge to every route that takes one but the named ones, and gives the tokens that came of it. */
async function tokensFromOtherSteps(challenge, ...own) {
  const credential = newAuthenticator().create({ challenge, rp: { id: 'localhost' }, user: {} })
  const body = { challenge, newPassword: NEW, code: '000000', credential }
  const routes = [
    'second-factor',
    'new-password',
    'setup/totp',
    'setup/totp/confirm',
    'setup/passkey/options',
    'setup/passkey',
    'setup/verification-mail',
  ]
  const answers = await Promise.all(
    routes.filter((route) => !own.some((name) => route.startsWith(name))).map((route) => post(route, body)),
  )
  return answers.filter(({ code }) => code !== 'invalid_challenge')
}

t.test('a demanded password comes after the second factor, and before any token', async (t) => {
  freezeClock(t)
  const user = await withTotp(k)
  await setColumns(k, user, { requireNewPassword: true })
  const first = await login(user)
  t.same(await tokensFromOtherSteps(first.challenge, 'second-factor'), [])
  const { code, challenge } = await post('second-factor', { challenge: first.challenge, code: user.code() })
  t.equal(code, 'password_change_required')
  t.same(await tokensFromOtherSteps(challenge, 'new-password', 'second-factor'), [])
  t.match(await post('new-password', { challenge, newPassword: PASSWORD }), { reason: 'unchanged' })
  t.match(claimsOf((await post('new-password', { challenge, newPassword: NEW })).accessToken), {
    assurance: 'multi_factor',
  })
  t.match(await post('new-password', { challenge, newPassword: `${NEW}!` }), { code: 'invalid_challenge' })
  t.match(await login({ ...user, password: NEW }), { code: 'second_factor_required' })
})

t.test('a passkey is no way around a demanded password', async (t) => {
  const user = await k.signUp()
  const passkey = await addPasskey(k, (await k.signIn(user)).accessToken)
  await setColumns(k, user, { requireNewPassword: true })
  t.match((await passkey.signIn()).json(), { code: 'password_change_required' })
})

t.test('a factor that is demanded of a user, a role or everyone stops sessions until it is set up', async (t) => {
  const strict = await startApp(t, { beside: k, requireMultiFactor: true })
  async function ofRole(user) {
    const name = newName()
    await k.app.db.transaction((tx) => k.app.roleStore.createRole(tx, { name, requireMultiFactor: true }))
    await give(k, user.id, { groups: { [name]: [name] } })
  }
  for (const [on, demand] of [
    [k, (user) => setColumns(k, user, { requireMultiFactor: true })],
    [k, ofRole],
    [strict, () => {}],
  ]) {
    const user = await userWithoutAddress(k)
    const before = await k.signIn(user)
    await demand(user)
    t.equal((await on.session(before.accessToken)).statusCode, 401)
    for (let i = 0; i < 2; i++) t.equal((await on.refresh(before.refreshToken)).statusCode, 401)
    const { code, challenge } = await login(user, on)
    t.equal(code, 'second_factor_setup_required')
    if (on === k) t.same(await tokensFromOtherSteps(challenge, 'setup/totp', 'setup/passkey'), [])
    const { secret } = await post('setup/totp', { challenge }, on)
    const rival = (await login(user, on)).challenge
    const confirm = (challenge) => post('setup/totp/confirm', { challenge, code: new TOTP({ secret }).generate() }, on)
    t.match(await confirm(rival), { reason: 'no_setup' })
    const { accessToken, recoveryCodes } = await confirm(challenge)
    t.equal(recoveryCodes.length, 10)
    t.equal((await on.session(accessToken, '?assurance=multi_factor')).statusCode, 200)
    t.match(await post('setup/totp', { challenge: rival }, on), { code: 'invalid_challenge' })
  }
  t.same(await k.events('refresh_reuse_detected'), [])
})

t.test('a passkey meets the demand, and then neither the password nor a reset gets around it', async (t) => {
  const user = await k.signUp()
  await setColumns(k, user, { requireMultiFactor: true })
  const authenticator = newAuthenticator()
  const setup = (await login(user)).challenge
  const credential = authenticator.create(await post('setup/passkey/options', { challenge: setup }))
  t.match(claimsOf((await post('setup/passkey', { challenge: setup, credential })).accessToken), {
    assurance: 'multi_factor',
  })

  await k.post('/auth/reset-password', { token: await k.resetToken(user.email), password: NEW })
  const { code, challenge } = await login({ ...user, password: NEW })
  t.equal(code, 'passkey_required')
  t.same(await tokensFromOtherSteps(challenge), [])
  const usePasskey = async (challenge) =>
    post('passkey', { credential: authenticator.get(await post('passkey/options')), challenge })
  t.match(
    [await usePasskey(), await usePasskey('forged')],
    [{ code: 'invalid_passkey' }, { code: 'invalid_challenge' }],
  )
  t.match([await usePasskey(challenge), await usePasskey()], [{ accessToken: String }, { accessToken: String }])
})

t.test('an unverified address is confirmed before the demanded factor is set up', async (t) => {
  const user = await k.signUp()
  await setColumns(k, user, { requireMultiFactor: true, emailVerified: false })
  const { code, challenge } = await login(user)
  t.equal(code, 'email_not_verified')
  t.same(await tokensFromOtherSteps(challenge, 'setup/verification-mail'), [])
  t.same(await post('setup/verification-mail', { challenge }), { sent: true })
  await k.post('/auth/verify-email', { token: await k.lastToken(user.email), password: PASSWORD })
  t.match(await login(user), { code: 'second_factor_setup_required' })
})
