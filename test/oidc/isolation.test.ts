import fc from 'fast-check'
import t from 'tap'
import { serviceToken } from '../support/admin.ts'
import { claimsOf, newAddress, ORIGIN, startApp } from '../support/app.ts'
import { freezeClock, withTotp } from '../support/factors.ts'
import { give } from '../support/people.ts'
import { CALLBACK, newApplication, newBrowser } from './rig.ts'

const DEVICE_GRANT = 'urn:ietf:params:oauth:grant-type:device_code'
const FORM = { 'content-type': 'application/x-www-form-urlencoded' }
const NO_PKCE = { code_challenge: undefined, code_challenge_method: undefined }
const [ORDERS, BILLING] = ['https://orders.example.com', 'https://billing.example.com']

const routes = []
const k = await startApp(t, { prepare: (app) => app.addHook('onRoute', (route) => void routes.push(route)) })
const web = await newApplication(k, { device: true })
const other = await newApplication(k, { device: true })
const spa = await newApplication(k, { isPublic: true, device: true })
const user = await k.signUp()
const browser = await newBrowser(k, user)

const alive = async (tokens) => (await web.userinfo(tokens.access_token)).statusCode === 200
const poll = async (app, device_code, more = {}) =>
  (await app.post('token', { grant_type: DEVICE_GRANT, device_code, ...more })).json()
async function approvedDevice(app, fields) {
  const { device_code, user_code } = (await app.post('device_authorization', fields)).json()
  await browser.account('POST', '/device', { userCode: user_code, approve: true })
  return device_code
}

t.test('one application can neither use, inspect nor end what another was given', async (t) => {
  // They share a redirect URI and an audience, so that nothing but the client tells their codes and tokens apart.
  const alike = (isPublic) => newApplication(k, { isPublic, device: true, audiences: [ORDERS] })
  const [one, two, open] = [await alike(false), await alike(false), await alike(true)]
  for (const [owner, stranger] of [
    [one, two],
    [one, open],
    [open, one],
  ]) {
    const asStranger = { client_id: stranger.id, client_secret: stranger.secret }
    const { code } = await owner.authorize(browser)
    t.equal((await owner.redeem(code, asStranger)).error, 'invalid_grant', 'even with the right verifier')
    const tokens = await owner.redeem(code)
    t.equal((await owner.redeem(code, asStranger)).error, 'invalid_grant')
    t.equal((await stranger.refresh(tokens.refresh_token)).error, 'invalid_grant')
    for (const token of [tokens.access_token, tokens.refresh_token, tokens.id_token, browser.accessToken]) {
      if (stranger.secret) t.same((await stranger.post('introspect', { token })).json(), { active: false })
      t.equal((await stranger.post('revoke', { token })).statusCode, 200)
    }
    t.equal((await stranger.authorize(browser, { id_token_hint: tokens.id_token })).error, 'invalid_request')
    t.ok(await alive(tokens), 'none of this has harmed the owner')
    t.ok((await owner.refresh(tokens.refresh_token)).access_token)

    const deviceCode = await approvedDevice(owner, { scope: 'openid' })
    t.equal((await poll(stranger, deviceCode)).error, 'invalid_grant')
    t.ok(await alive(await poll(owner, deviceCode)))
  }
})

t.test('an access token passes only where its audience is asked for', async (t) => {
  const tokens = await web.signIn(browser)
  const service = await serviceToken(k, [])
  const accepted = async (token, audience?) => [
    (await k.session(token, audience ? `?audience=${audience}` : '')).statusCode === 200,
    (
      await k.post('/oauth/introspect', `token=${token}&audience=${audience ?? ''}`, {
        token: service.token,
        headers: FORM,
      })
    ).json().active,
  ]
  t.same(await accepted(tokens.access_token, web.id), [true, true])
  t.same(await accepted(tokens.access_token, other.id), [false, false])
  t.same(await accepted(tokens.access_token), [false, false])
  t.same(await accepted(tokens.id_token, web.id), [false, false], 'an ID token is no access token')
  t.same(await accepted(browser.accessToken, web.id), [false, false], 'nor is Keyturn’s own token an application’s')
  for (const token of [tokens.id_token, tokens.refresh_token, browser.accessToken, service.token])
    t.equal((await web.userinfo(token)).statusCode, 401)
})

t.test('nothing that an application holds opens /account, /admin or /auth/refresh', async (t) => {
  // The worst case: an administrator with two factors, and tokens with the algorithm of Keyturn's own.
  const admin = await withTotp(k)
  await give(k, admin.id, { roles: ['keyturn:admin'] })
  const theirs = await newBrowser(k)
  const { challenge } = await theirs.signIn(admin)
  await theirs.send('POST', '/auth/second-factor', { challenge, code: admin.recoveryCodes[0] })
  const twin = await newApplication(k, { idTokenAlg: 'EdDSA', accessTokenAlg: 'EdDSA' })
  const { code } = await twin.authorize(theirs, { scope: 'openid roles admin support' })
  const tokens = await twin.redeem(code)
  t.has(claimsOf(tokens.access_token), { assurance: 'multi_factor', roles: ['keyturn:admin'], scope: 'openid roles' })

  const guarded = routes.filter(({ method, url }) => /^\/(account|admin)\b/.test(url) && method !== 'OPTIONS')
  t.ok(guarded.length > 40)
  const opened = []
  for (const token of [tokens.access_token, tokens.id_token, tokens.refresh_token, code]) {
    for (const { method, url } of [...guarded, { method: 'GET', url: '/auth/session' }]) {
      const search = url === '/auth/session' ? '' : `?audience=${twin.id}`
      if ((await k.request(method, url + search, undefined, { token })).statusCode !== 401) opened.push([method, url])
    }
  }
  t.same(opened, [])
  t.equal((await k.refresh(tokens.refresh_token)).statusCode, 401)
  const { refreshToken } = await k.signIn(user)
  for (const app of [web, spa]) t.equal((await app.refresh(refreshToken)).error, 'invalid_grant', 'nor the reverse')
  t.equal((await k.refresh(refreshToken)).statusCode, 200)
})

t.test('the session id in a token does not make a single sign-on cookie', async (t) => {
  const mac = browser.jar.get('keyturn_sso').split('.')[1]
  const { sid } = claimsOf((await web.signIn(browser)).id_token)
  const parent = claimsOf(browser.accessToken).sid
  const stranger = await newBrowser(k)
  for (const value of [sid, `${sid}.${mac}`, parent, `${parent}.${'A'.repeat(43)}`]) {
    stranger.jar.set('keyturn_sso', value)
    t.equal((await other.authorize(stranger, { prompt: 'none' })).error, 'login_required')
  }
})

t.test('no request widens its own scope', async (t) => {
  const wider = { scope: 'openid email profile offline_access' }
  for (const app of [web, spa]) {
    const tokens = await app.redeem((await app.authorize(browser, { scope: 'openid email' })).code, wider)
    t.equal(tokens.scope, 'openid email')
    t.equal((await app.refresh(tokens.refresh_token, wider)).error, 'invalid_scope')
    const narrow = await app.refresh(tokens.refresh_token, { scope: 'openid admin' })
    t.same([narrow.scope, (await app.userinfo(narrow.access_token)).json()], ['openid', { sub: user.id }])
    t.equal((await poll(app, await approvedDevice(app, { scope: 'openid' }), wider)).scope, 'openid')
  }
  const { statusCode, headers } = await web.userinfo((await web.signIn(browser, { scope: 'email' })).access_token)
  t.same([statusCode, headers['www-authenticate']], [403, 'Bearer error="insufficient_scope"'])
})

t.test('consent covers one user, one application and the scopes that were shown', async (t) => {
  const [asking, second] = [await newApplication(k, { consent: true }), await newApplication(k, { consent: true })]
  await browser.account('POST', `/applications/${asking.id}/consent`, { scope: 'openid' })
  const ask = async (app, who, scope = 'openid') => (await app.authorize(who, { scope, prompt: 'none' })).error
  t.equal(await ask(asking, browser), undefined)
  t.equal(await ask(asking, browser, 'openid email'), 'consent_required')
  t.equal(await ask(second, browser), 'consent_required')
  t.equal(await ask(asking, await newBrowser(k, await k.signUp())), 'consent_required')
  await browser.account('DELETE', `/applications/${asking.id}`)
  t.equal(await ask(asking, browser), 'consent_required', 'it can be withdrawn')
})

t.test('no request widens its own audience', async (t) => {
  const app = await newApplication(k, { audiences: [ORDERS, BILLING], device: true })
  for (const resource of [other.id, k.app.settings.authAudience, `${ORDERS}.example.net`, [ORDERS, other.id]]) {
    t.equal((await app.authorize(browser, { resource })).error, 'invalid_target')
    t.equal((await app.post('device_authorization', { resource })).json().error, 'invalid_target')
  }
  const { code } = await app.authorize(browser, { resource: ORDERS, audience: BILLING })
  t.equal((await app.redeem(code, { resource: BILLING })).error, 'invalid_target')
  const tokens = await app.redeem(code, { audience: BILLING })
  t.equal((await app.refresh(tokens.refresh_token, { resource: BILLING })).error, 'invalid_target')
  for (const { access_token } of [tokens, await app.refresh(tokens.refresh_token)])
    t.equal(claimsOf(access_token).aud, ORDERS)
})

t.test('no request raises its own assurance, or makes its sign-in look newer', async (t) => {
  await k.passTime(100)
  const honest = claimsOf((await web.signIn(browser)).access_token)
  const wishes = {
    assurance: 'multi_factor',
    acr_values: 'multi_factor',
    claims: JSON.stringify({ id_token: { amr: { values: ['mfa'] } } }),
    keyturn_replaces: 'none',
    max_age: '1',
  }
  const tokens = await web.redeem((await web.authorize(browser, wishes)).code, wishes)
  for (const { access_token, id_token } of [tokens, await web.refresh(tokens.refresh_token, wishes)]) {
    const { amr, auth_time, acr } = claimsOf(id_token)
    t.same([amr, auth_time, acr], [honest.amr, honest.auth_time, undefined])
    t.equal((await k.session(access_token, `?audience=${web.id}&assurance=multi_factor`)).statusCode, 403)
  }
  const strict = await newApplication(k, { requireMultiFactor: true, device: true })
  t.equal((await strict.authorize(browser, wishes)).error, 'access_denied')
  t.equal((await poll(strict, await approvedDevice(strict, wishes))).error, 'authorization_pending')
})

t.test('a code lasts a minute, and PKCE cannot be stripped or weakened', async (t) => {
  const tick = freezeClock(t)
  const issue = async (changes?) => (await web.authorize(browser, changes)).code
  const [code, late] = [await issue(), await issue()]
  for (const changes of [{ code_verifier: undefined }, { code_verifier: 'v'.repeat(43) }, { redirect_uri: undefined }])
    t.equal((await web.redeem(code, changes)).error, 'invalid_grant')
  t.equal((await web.redeem(await issue(NO_PKCE))).error, 'invalid_grant', 'a verifier shows a stripped challenge')
  t.equal((await spa.authorize(browser, NO_PKCE)).error, 'invalid_request')
  for (const code_challenge_method of ['plain', undefined])
    t.equal((await web.authorize(browser, { code_challenge_method })).error, 'invalid_request')
  tick()
  t.ok((await web.redeem(code)).access_token)
  tick()
  t.equal((await web.redeem(late)).error, 'invalid_grant')
})

t.test('a confidential client must show its own secret at every endpoint', async (t) => {
  const { refresh_token, access_token: token } = await web.signIn(browser)
  const { code } = await web.authorize(browser)
  for (const client_secret of [undefined, other.secret]) {
    for (const [path, fields] of [
      ['token', { grant_type: 'authorization_code', code }],
      ['token', { grant_type: 'refresh_token', refresh_token }],
      ['token', { grant_type: DEVICE_GRANT, device_code: 'x' }],
      ['revoke', { token }],
      ['introspect', { token }],
      ['device_authorization', {}],
    ]) {
      const answer = await web.post(path, { ...fields, client_secret })
      t.same([answer.statusCode, answer.json().error], [401, 'invalid_client'], path)
    }
  }
})

t.test('a bad request gets the error code of the standard, and a description that names the cause', async (t) => {
  for (const [changes, error, error_description] of [
    ...['token', 'id_token', 'code id_token', 'code token', 'none'].map((response_type) => [
      { response_type },
      'unsupported_response_type',
      /response_type must be code/,
    ]),
    [{ response_mode: 'web_message' }, 'invalid_request', /response_mode .* form_post/],
    [{ scope: ['openid', 'email'] }, 'invalid_request', /scope is repeated/],
    [{ '"é\\': ['1', '2'] }, 'invalid_request', /^\?\?\? is repeated/],
    [{ prompt: 'none login' }, 'invalid_request', /prompt=none/],
    [{ prompt: 'sometimes' }, 'invalid_request', /prompt may hold/],
    [{ max_age: '-1' }, 'invalid_request', /max_age .* seconds/],
    [{ nonce: 'n'.repeat(513) }, 'invalid_request', /nonce .* 512/],
    [{ code_challenge: 'short' }, 'invalid_request', /code_challenge .* 43/],
    [{ id_token_hint: 'a.b.c' }, 'invalid_request', /id_token_hint/],
    [{ registration: '{}' }, 'registration_not_supported', /registration/],
    [{ resource: ORDERS }, 'invalid_target', /resource .* registered/],
  ]) {
    const { location, ...answer } = await web.authorize(browser, changes)
    t.match(answer, { error_description }, error)
    t.same({ ...answer, error_description }, { error, error_description, state: 's', iss: ORIGIN })
  }
  for (const [fields, error, error_description] of [
    [{}, 'invalid_request', /grant_type/],
    [{ grant_type: 'password' }, 'unsupported_grant_type', /grant_type must be/],
    [{ grant_type: 'client_credentials' }, 'unauthorized_client', /service account/],
    [{ grant_type: 'authorization_code' }, 'invalid_request', /code is required/],
    [{ grant_type: 'authorization_code', code: 'x' }, 'invalid_grant', /code was not issued/],
    [{ grant_type: 'authorization_code', code: ['x', 'y'] }, 'invalid_request', /repeated/],
    [{ grant_type: 'refresh_token' }, 'invalid_request', /refresh_token is required/],
    [{ grant_type: 'refresh_token', refresh_token: 'x' }, 'invalid_grant', /sign in again/],
    [{ grant_type: DEVICE_GRANT }, 'invalid_request', /device_code is required/],
    [{ grant_type: DEVICE_GRANT, device_code: 'x' }, 'invalid_grant', /device_code is unknown/],
  ]) {
    const answer = await web.post('token', fields)
    t.same([answer.statusCode, answer.json().error, answer.headers['cache-control']], [400, error, 'no-store'])
    t.match(answer.json().error_description, error_description)
  }
  t.equal((await web.userinfo('a.b.c')).headers['www-authenticate'], 'Bearer error="invalid_token"')
})

t.test('a hint that is cut in the middle of a character still leads to the sign-in page', async (t) => {
  const hints = { login_hint: '😀'.repeat(200), ui_locales: `x${'😀'.repeat(100)}` }
  t.match(await web.authorize(await newBrowser(k), hints), { location: /\/ui\/sign-in\?/, login_hint: /^😀{127}/u })
})

t.test('anonymous requests store nothing, however many addresses they come from', async (t) => {
  const stranger = await newBrowser(k)
  const before = await k.dump()
  for (let n = 0; n < 20; n++) {
    const junk = `junk${n}`
    for (const changes of [{ state: junk }, { prompt: 'none' }, { client_id: junk }, { redirect_uri: junk }])
      await stranger.send('GET', web.url(changes))
    await stranger.send('GET', `/oauth/logout?client_id=${web.id}&id_token_hint=${junk}`)
    await web.userinfo(junk)
    for (const client of [{}, { client_id: junk }, { client_id: web.id, client_secret: junk }]) {
      await spa.redeem(junk, client)
      await spa.refresh(junk, client)
      await poll(spa, junk, client)
      for (const path of ['revoke', 'introspect']) await spa.post(path, { token: junk, ...client })
    }
  }
  t.same(await k.dump(), before)
})

t.test('device requests are limited for each address and each client, and are swept', async (t) => {
  const app = await newApplication(k, { isPublic: true, device: true })
  const begin = async (ip) =>
    (await k.post('/oauth/device_authorization', `client_id=${app.id}`, { ip, headers: FORM })).statusCode
  const stored = async () =>
    (await k.query(`select count(*)::int from keyturn.device_requests where app_id = '${app.id}'`))[0].count
  const ip = newAddress()
  let allowed = 0
  while (allowed < 500 && (await begin(ip)) === 200) allowed++
  t.ok(allowed > 0 && allowed < 500, `one address got ${allowed}`)
  await k.query(`
    insert into keyturn.device_requests (hash, user_code, app_id, expires_at)
    select int4send(n), int4send(n), '${app.id}', now() from generate_series(${allowed + 1}, 9999) n`)
  t.same([await begin(newAddress()), await begin(newAddress()), await stored()], [200, 429, 10_000])
  t.equal((await spa.post('device_authorization')).statusCode, 200, 'other clients are not held up')
  await k.passTime(1000)
  await k.app.housekeeping.cleanUp()
  t.same([await stored(), await begin(newAddress())], [0, 200])
})

const SEED = 9700
t.test(`no request sends a browser to an address that was not registered for it (seed ${SEED})`, async (t) => {
  const registered = {
    authorize: [CALLBACK, 'https://app.example.com/cb?tenant=1', 'http://127.0.0.1/cb', 'com.example.app:/cb'],
    logout: ['https://app.example.com/bye', 'http://localhost:8080', 'http://[::1]/bye'],
  }
  const foreign = 'https://other.example.net/cb'
  const app = await newApplication(k, { redirectUris: registered.authorize, postLogoutRedirectUris: registered.logout })
  await newApplication(k, { redirectUris: [foreign], postLogoutRedirectUris: [foreign] })
  const { id_token } = await app.signIn(await newBrowser(k, user))
  const stranger = await newBrowser(k)

  // Addresses that are a few edits from a registered one, since random text would never come close.
  const piece = fc.constantFrom(
    ...['', '/', '//', '\\', '/..', '/%2e%2e', '?', '#', '&a=b', '.', '*', ' ', '\t', '\r\n', '\0', 'A', 'а', '。'],
    ...[':1', ':443', ':65536', '@example.net', ':1@example.net', '.example.net', 'example.net/', '"'],
  )
  const place = fc.oneof(fc.constantFrom(0, 12, 16, 21, 23, 99), fc.nat(30))
  const address = fc
    .tuple(
      fc.constantFrom(...registered.authorize, ...registered.logout, foreign),
      fc.array(fc.tuple(place, fc.nat(1), piece), { maxLength: 2 }),
    )
    .map(([uri, edits]) => edits.reduce((text, [at, cut, add]) => text.slice(0, at) + add + text.slice(at + cut), uri))
  const request = fc.record({
    endpoint: fc.constantFrom('authorize', 'logout'),
    uri: fc.oneof({ arbitrary: address, weight: 9 }, fc.tuple(address, address)),
    state: fc.oneof(piece, fc.string()),
    response_mode: fc.constantFrom('query', 'fragment', 'form_post'),
    response_type: fc.constantFrom('code', 'token'),
    client_id: fc.constantFrom(app.id, app.id, app.id, undefined),
    signedIn: fc.boolean(),
  })

  /** Where a browser would go, by its own parser, without the response and without a port on loopback. */
  function destination(text) {
    const url = new URL(text, ORIGIN)
    for (const name of ['code', 'state', 'iss', 'error', 'error_description']) url.searchParams.delete(name)
    if (/^#(code|error)=/.test(url.hash)) url.hash = ''
    if (['127.0.0.1', '[::1]', 'localhost'].includes(url.hostname)) url.port = ''
    return url.href
  }

  const seen = new Set()
  const property = fc.asyncProperty(request, async ({ endpoint, uri, signedIn, ...fields }) => {
    const asked = endpoint === 'logout' ? { post_logout_redirect_uri: uri, id_token_hint: id_token } : {}
    const url = app.url({ ...fields, redirect_uri: uri, ...asked }).replace('authorize', endpoint)
    const { statusCode, headers, body } = await (signedIn ? browser : stranger).send('GET', url)
    // The page that asks before a logout is told where to go afterwards.
    const next = /"next":("(?:[^"\\]|\\.)*")/.exec(body.replaceAll('&quot;', '"'))?.[1]
    const action = /<form method="post" action="([^"]*)"><input type="hidden"/.exec(body)?.[1]
    const target = headers.location ?? action ?? (next && JSON.parse(next))
    seen.add(`${endpoint} ${headers.location ? 'redirects' : target ? 'leads on' : 'stops'}`)
    if (!target) return [200, 400].includes(statusCode)
    return (
      target.startsWith(`${ORIGIN}/ui/sign-in?`) || registered[endpoint].map(destination).includes(destination(target))
    )
  })
  await t.resolves(fc.assert(property, { seed: SEED, numRuns: 1000 }))
  t.equal(seen.size, 6, 'both endpoints have redirected, led on from a page, and stopped')
})
