import { createLocalJWKSet, jwtVerify } from 'jose'
import t from 'tap'
import { claimsOf, OPERATOR, ORIGIN, PASSWORD, startApp } from '../support/app.ts'
import { give } from '../support/people.ts'
import { newApplication, newBrowser } from './rig.ts'

const k = await startApp(t)
const keysBefore = (await k.get('/.well-known/jwks.json')).json().keys
const [web, spa] = [await newApplication(k), await newApplication(k, { isPublic: true, device: true })]
const alive = async (tokens) => (await web.userinfo(tokens.access_token)).statusCode === 200

t.test('a signed-in browser gets tokens that the published keys verify', async (t) => {
  const user = await k.signUp()
  const tokens = await web.signIn(await newBrowser(k, user), { scope: 'openid email unknown', nonce: 'n' })
  const jwks = (await k.get('/.well-known/jwks.json')).json()
  t.same([keysBefore.length, jwks.keys.map(({ alg }) => alg)], [1, ['EdDSA', 'RS256', 'ES256']])
  const verify = (token) => jwtVerify(token, createLocalJWKSet(jwks), { issuer: ORIGIN, audience: web.id })
  t.match(await verify(tokens.id_token), {
    protectedHeader: { alg: 'RS256' },
    payload: { sub: user.id, nonce: 'n', email: user.email },
  })
  t.match(await verify(tokens.access_token), {
    protectedHeader: { alg: 'ES256', typ: 'at+jwt' },
    payload: { scope: 'openid email' },
  })
  t.same((await web.userinfo(tokens.access_token)).json(), { sub: user.id, email: user.email, email_verified: true })
  t.match((await web.post('introspect', { token: tokens.access_token })).json(), { active: true, aud: web.id })
  t.match((await k.session(tokens.access_token, `?audience=${web.id}`)).json(), { clientId: web.id, email: user.email })
})

t.test('what ends the parent ends its children, and offline access outlives only a logout', async (t) => {
  const endings = {
    logout: (browser) => browser.logout(),
    'sign-out of the device': (browser) => browser.account('DELETE', `/sessions/${claimsOf(browser.accessToken).sid}`),
    reset: async (_browser, { email }) =>
      k.post('/auth/reset-password', { token: await k.resetToken(email), password: PASSWORD }),
    disable: (_browser, { id }) =>
      k.app.userAdmin.disable(id, OPERATOR).then(() => k.app.userAdmin.enable(id, OPERATOR)),
    'ending the application': (browser) => browser.account('DELETE', `/applications/${web.id}`),
  }
  for (const [name, end] of Object.entries(endings)) {
    const user = await k.signUp()
    const browser = await newBrowser(k, user)
    const [online, offline] = [await web.signIn(browser), await web.signIn(browser, { scope: 'openid offline_access' })]
    t.equal((await browser.account('GET', '/sessions')).json().sessions.length, 1)
    t.match((await browser.account('GET', '/applications')).json().applications, {
      length: 1,
      0: { scopes: ['openid', 'offline_access'] },
    })
    await end(browser, user)
    t.same([await alive(online), await alive(offline)], [false, name === 'logout'], name)
    t.match(await web.refresh(online.refresh_token), { error: 'invalid_grant' })
  }
})

t.test('signing in again keeps the children for the same user, and ends them for another', async (t) => {
  const user = await k.signUp()
  const browser = await newBrowser(k, user)
  const tokens = await web.signIn(browser)
  const asked = await web.authorize(browser, { prompt: 'login' })
  t.match(await web.follow(browser, asked.return_to), { prompt: 'login' }, 'the old session will not do')
  await browser.signIn(user)
  t.match([await web.follow(browser, asked.return_to), await alive(tokens)], [{ code: String }, true])
  await browser.account('POST', '/password', { currentPassword: PASSWORD, newPassword: `${PASSWORD}!` })
  t.ok(await alive(tokens), 'a new password spares the children of its own session')
  await browser.signIn(await k.signUp())
  t.notOk(await alive(tokens))
})

t.test(
  'a confidential token stays and its lifetime slides; a public one rotates, with 30 seconds of grace',
  async (t) => {
    const browser = await newBrowser(k, await k.signUp())
    const [{ refresh_token: fixed }, first] = [await web.signIn(browser), await spa.signIn(browser)]
    const children = await Promise.all(
      Array.from({ length: 9 }, async () => (await spa.refresh(first.refresh_token)).refresh_token),
    )
    t.match([...new Set(children)], { length: 1, 0: String })
    t.not(children[0], first.refresh_token)
    await k.passTime(31)
    t.match(
      [await spa.refresh(first.refresh_token), await spa.refresh(children[0])],
      [{ error: 'invalid_grant' }, { error: 'invalid_grant' }],
    )
    for (const days of [13, 13]) {
      await k.passTime(days * 86_400)
      t.equal((await web.refresh(fixed)).refresh_token, fixed)
    }
    await k.passTime(5 * 86_400)
    t.match(await web.refresh(fixed), { error: 'invalid_grant' })
  },
)

t.test('an application’s demands hold at the sign-in and afterwards', async (t) => {
  const [staff, strict, asking] = [
    await newApplication(k, { requireRole: 'staff' }),
    await newApplication(k, { requireMultiFactor: true }),
    await newApplication(k, { consent: true }),
  ]
  const user = await k.signUp()
  const browser = await newBrowser(k, user)
  t.match(await staff.authorize(browser), { error: 'access_denied' })
  await give(k, user.id, { roles: ['staff'] })
  const tokens = await staff.signIn(browser)
  await give(k, user.id, {})
  t.match([await alive(tokens), await staff.refresh(tokens.refresh_token)], [false, { error: 'invalid_grant' }])

  t.match(await strict.authorize(browser), { location: /ui\/sign-in/, prompt: 'login' })
  t.match(await (await newBrowser(k)).signIn(user, { assurance: 'multi_factor' }), {
    code: 'second_factor_setup_required',
  })

  const { location, return_to: back } = await asking.authorize(browser)
  t.match(
    [location, await asking.follow(browser, `${back}&keyturn_denied=1`)],
    [/ui\/consent/, { error: 'access_denied' }],
  )
  await browser.account('POST', `/applications/${asking.id}/consent`, { scope: 'openid' })
  t.match(
    [await asking.authorize(browser), await asking.authorize(browser, { scope: 'openid email', prompt: 'none' })],
    [{ code: String }, { error: 'consent_required' }],
  )
})

t.test('a device is signed in once its user approves, and outlives their logout', async (t) => {
  const browser = await newBrowser(k, await k.signUp())
  t.match((await web.post('device_authorization')).json(), { error: 'unauthorized_client' })
  const { device_code, user_code } = (await spa.post('device_authorization', { scope: 'openid' })).json()
  const poll = async () =>
    (await spa.post('token', { grant_type: 'urn:ietf:params:oauth:grant-type:device_code', device_code })).json()
  t.match([await poll(), await poll()], [{ error: 'authorization_pending' }, { error: 'slow_down' }])
  const userCode = user_code.toLowerCase().replace('-', ' ')
  t.same((await browser.account('POST', '/device/preview', { userCode })).json(), { name: spa.id, scopes: ['openid'] })
  await browser.account('POST', '/device', { userCode, approve: true })
  const tokens = await poll()
  t.match(await poll(), { error: 'invalid_grant' })
  await browser.logout()
  t.ok(await alive(tokens))
})

t.test('logout ends the session unasked only with an ID token of that session', async (t) => {
  const app = await newApplication(k, { postLogoutRedirectUris: ['https://app.example.com/bye'] })
  const [mine, theirs] = [await newBrowser(k, await k.signUp()), await newBrowser(k, await k.signUp())]
  const [tokens, foreign] = [await app.signIn(mine), await app.signIn(theirs)]
  const logout = (fields) =>
    mine.send(
      'GET',
      `/oauth/logout?${new URLSearchParams({ post_logout_redirect_uri: 'https://app.example.com/bye', state: 'x', ...fields })}`,
    )
  for (const fields of [
    { client_id: app.id },
    { id_token_hint: foreign.id_token },
    { id_token_hint: tokens.access_token },
  ])
    t.equal((await logout(fields)).statusCode, 200)
  t.equal(
    (await logout({ id_token_hint: tokens.id_token, post_logout_redirect_uri: 'https://evil.example/' })).statusCode,
    400,
  )
  t.same([await alive(tokens), await alive(foreign)], [true, true])
  t.equal((await logout({ id_token_hint: tokens.id_token })).headers.location, 'https://app.example.com/bye?state=x')
  t.match([await alive(tokens), await app.authorize(mine, { prompt: 'none' })], [false, { error: 'login_required' }])
})
