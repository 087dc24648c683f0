// A counterpart to each module of the OpenID Foundation's Basic OP plan: see docs/internals/openid-conformance.md.
// Sections are those of OpenID Connect Core unless an RFC is named.
import { createLocalJWKSet, jwtVerify, UnsecuredJWT } from 'jose'
import t from 'tap'
import { startApp } from '../support/app.ts'
import { freezeClock } from '../support/factors.ts'
import { setColumns } from '../support/people.ts'
import { CALLBACK, newApplication, newBrowser } from './rig.ts'

const ISSUER = 'https://auth.example.com'
const k = await startApp(t, { publicUrl: ISSUER })
const [app, other] = [await newApplication(k), await newApplication(k)]
const jwks = (await k.get('/.well-known/jwks.json')).json()
const user = await k.signUp()
await setColumns(k, user, { name: 'Ada King', givenName: 'Ada', familyName: 'King', locale: 'en' })
const signedIn = await newBrowser(k, user)

const FORM = { 'content-type': 'application/x-www-form-urlencoded' }
const EMAIL = { email: user.email, email_verified: true }
const PROFILE = { name: 'Ada King', given_name: 'Ada', family_name: 'King', locale: 'en' }
const ELSEWHERE = `${CALLBACK}/elsewhere`
// The plan's client is confidential, authenticates by HTTP Basic, and sends a nonce but no PKCE.
const REQUEST = { nonce: 'n-0S6_WzA2Mj', code_challenge: undefined, code_challenge_method: undefined }

const authorize = (changes = {}, browser = signedIn) => app.authorize(browser, { ...REQUEST, ...changes })
const token = (fields, { id, secret } = app) =>
  k.post('/oauth/token', String(new URLSearchParams(fields)), {
    headers: { ...FORM, authorization: `Basic ${btoa(`${id}:${secret}`)}` },
  })
const exchange = (code) => token({ grant_type: 'authorization_code', code, redirect_uri: CALLBACK })
const verify = (idToken) =>
  jwtVerify(idToken, createLocalJWKSet(jwks), {
    issuer: ISSUER,
    audience: app.id,
    algorithms: ['RS256'],
    requiredClaims: ['sub', 'exp', 'iat', 'auth_time'],
    maxTokenAge: 300,
    clockTolerance: 60,
  })

/** Takes an authorization response through to userinfo, with the checks of §3.1.2.7, §3.1.3.5, §3.1.3.7 and §5.3.2. */
async function finish(t, response, { nonce } = REQUEST) {
  t.same([response.location.split('?')[0], response.error, response.iss], [CALLBACK, undefined, ISSUER])
  const answer = await exchange(response.code)
  const tokens = answer.json()
  const { payload: claims, protectedHeader: header } = await verify(tokens.id_token)
  const userinfo = (await app.userinfo(tokens.access_token)).json()
  t.strictSame([claims.sub, userinfo.sub, claims.nonce], [user.id, user.id, nonce])
  return { response, answer, tokens, claims, header, userinfo }
}
const flow = async (t, changes = {}, browser = signedIn) =>
  finish(t, await authorize(changes, browser), { ...REQUEST, ...changes })

/** Expects the sign-in page, signs in there, and returns to the request. */
async function throughSignIn(t, browser, changes = {}) {
  const page = await authorize(changes, browser)
  t.equal(page.location.split('?')[0], `${ISSUER}/ui/sign-in`)
  t.equal((await browser.send('GET', page.location)).statusCode, 200)
  t.notOk((await app.follow(browser, page.return_to)).code, 'going back without signing in gives no code')
  await browser.signIn(user)
  return { page, ...(await finish(t, await app.follow(browser, page.return_to))) }
}
const firstVisit = async (t, changes?) => throughSignIn(t, await newBrowser(k), changes)

/** §3.1.2.6. */
function isError(t, { location, error_description, ...parameters }, error) {
  t.same([location.split('?')[0], parameters], [CALLBACK, { error, state: 's', iss: ISSUER }])
  t.match(error_description, /^[\x20\x21\x23-\x5b\x5d-\x7e]+$/)
}

async function isErrorPage(t, changes) {
  const { statusCode, headers } = await signedIn.send('GET', app.url({ ...REQUEST, ...changes }))
  t.same([statusCode, headers.location, headers['content-type']], [400, undefined, 'text/html; charset=utf-8'])
}

async function asksAgain(t, changes) {
  const browser = await newBrowser(k, user)
  await k.passTime(5)
  const before = await flow(t, {}, browser)
  t.ok((await throughSignIn(t, browser, changes)).claims.auth_time > before.claims.auth_time)
}

async function asksNothing(t, changesAfter) {
  const before = await flow(t)
  t.equal((await flow(t, changesAfter(before.tokens))).claims.auth_time, before.claims.auth_time)
}

/** RFC 6749 §4.1.2: the second use fails, and ends what the first gave. */
async function reuse(t, wait = () => {}) {
  const { response, tokens } = await flow(t)
  await wait()
  const again = await exchange(response.code)
  t.same([again.statusCode, again.json().error], [400, 'invalid_grant'])
  t.equal((await app.userinfo(tokens.access_token)).statusCode, 401)
  t.equal((await app.refresh(tokens.refresh_token)).error, 'invalid_grant')
}

const requestObject = () =>
  new UnsecuredJWT({ client_id: app.id, response_type: 'code', scope: 'openid', redirect_uri: CALLBACK }).encode()

t.test('oidcc-server', async (t) => {
  const state = `${'s'.repeat(128)} +&=%/?#"`
  const { response, answer, tokens, claims } = await firstVisit(t, { state })
  t.equal(response.state, state)
  t.match(answer.headers, { 'content-type': /^application\/json/, 'cache-control': 'no-store', pragma: 'no-cache' })
  t.match(tokens, { token_type: 'Bearer', expires_in: 900, access_token: /^[\w.~+/-]{22,}=*$/, scope: 'openid' })
  t.same([claims.aud, claims.azp, claims.exp - claims.iat], [app.id, app.id, 900])
  t.ok(Math.abs(claims.iat - claims.auth_time) < 60, 'auth_time is in seconds')
})

t.test('oidcc-response-type-missing', async (t) => {
  isError(t, await authorize({ response_type: undefined }), 'invalid_request')
})

t.test('oidcc-idtoken-signature', async (t) => {
  const { header } = await flow(t)
  t.equal(header.alg, 'RS256')
  t.equal(header.kid, jwks.keys.find(({ kty }) => kty === 'RSA').kid)
})

for (const [module, send] of Object.entries({
  'oidcc-userinfo-get': (token) => k.get('/oauth/userinfo', { token }),
  'oidcc-userinfo-post-header': (token) => k.post('/oauth/userinfo', undefined, { token }),
  'oidcc-userinfo-post-body': (token) => k.post('/oauth/userinfo', `access_token=${token}`, { headers: FORM }),
})) {
  t.test(module, async (t) => {
    const answer = await send((await flow(t)).tokens.access_token)
    t.match(answer.headers['content-type'], /^application\/json/)
    t.same([answer.statusCode, answer.json()], [200, { sub: user.id }])
  })
}

t.test('oidcc-ensure-request-without-nonce-succeeds-for-code-flow', async (t) => {
  await flow(t, { nonce: undefined })
})

// §5.4. A scope that is not supported is left out of the answer, which must then say what was granted (RFC 6749 §3.3).
for (const [module, scope, granted, claims] of [
  ['oidcc-scope-profile', 'openid profile', 'openid profile', PROFILE],
  ['oidcc-scope-email', 'openid email', 'openid email', EMAIL],
  ['oidcc-scope-address', 'openid address', 'openid', {}],
  ['oidcc-scope-phone', 'openid phone', 'openid', {}],
  ['oidcc-scope-all', 'openid profile email address phone', 'openid profile email', { ...PROFILE, ...EMAIL }],
]) {
  t.test(module, async (t) => {
    const { tokens, userinfo } = await flow(t, { scope })
    t.strictSame([tokens.scope, userinfo], [granted, { sub: user.id, ...claims }])
  })
}

t.test('oidcc-alternate-happy-flow', async (t) => {
  const [path, query] = app.url({ ...REQUEST, scope: 'email openid' }).split('?')
  const response = await app.follow(signedIn, `${path}?${query.split('&').reverse().join('&')}`)
  t.match((await finish(t, response)).userinfo, EMAIL)
})

// §15.1: these must at least cause no error.
for (const [module, changes] of Object.entries({
  'oidcc-display-page': { display: 'page' },
  'oidcc-display-popup': { display: 'popup' },
  'oidcc-claims-locales': { claims_locales: 'se' },
  'oidcc-ensure-request-with-unknown-parameter-succeeds': { extra: 'unheard of' },
})) {
  t.test(module, async (t) => {
    await firstVisit(t, changes)
  })
}

t.test('oidcc-prompt-login', (t) => asksAgain(t, { prompt: 'login' }))

t.test('oidcc-prompt-none-not-logged-in', async (t) => {
  isError(t, await authorize({ prompt: 'none' }, await newBrowser(k)), 'login_required')
})

t.test('oidcc-prompt-none-logged-in', (t) => asksNothing(t, () => ({ prompt: 'none' })))

t.test('oidcc-max-age-1', (t) => asksAgain(t, { max_age: '1' }))

t.test('oidcc-max-age-10000', (t) => asksNothing(t, () => ({ max_age: '10000' })))

t.test('oidcc-id-token-hint', async (t) => {
  await asksNothing(t, ({ id_token }) => ({ prompt: 'none', id_token_hint: id_token }))
  const { id_token } = await app.signIn(await newBrowser(k, await k.signUp()))
  isError(t, await authorize({ prompt: 'none', id_token_hint: id_token }), 'login_required')
})

t.test('oidcc-login-hint', async (t) => {
  t.equal((await firstVisit(t, { login_hint: user.email })).page.login_hint, user.email)
})

t.test('oidcc-ui-locales', async (t) => {
  t.equal((await firstVisit(t, { ui_locales: 'se en' })).page.ui_locales, 'se en')
})

t.test('oidcc-ensure-request-with-acr-values-succeeds', async (t) => {
  t.equal((await flow(t, { acr_values: '1 2' })).claims.acr, undefined, 'no class is claimed for the asking')
})

t.test('oidcc-codereuse', (t) => reuse(t))

t.test('oidcc-codereuse-30seconds', (t) => {
  const tick = freezeClock(t)
  return reuse(t, () => {
    tick()
    return k.passTime(30)
  })
})

t.test('oidcc-ensure-registered-redirect-uri', (t) => isErrorPage(t, { redirect_uri: ELSEWHERE }))

t.test('oidcc-ensure-post-request-succeeds', async (t) => {
  const [path, body] = app.url(REQUEST).split('?')
  const { statusCode, headers } = await k.post(path, body, { headers: { ...FORM, origin: new URL(CALLBACK).origin } })
  t.equal(statusCode, 303)
  await finish(t, await app.follow(signedIn, headers.location))
})

t.test('oidcc-server-client-secret-post', async (t) => {
  const tokens = await app.redeem((await authorize()).code, { code_verifier: undefined })
  t.equal((await verify(tokens.id_token)).payload.sub, user.id)
})

t.test('oidcc-request-uri-unsigned-supported-correctly-or-rejected-as-unsupported', async (t) => {
  isError(t, await authorize({ request_uri: 'urn:example:request' }), 'request_uri_not_supported')
})

t.test('oidcc-unsigned-request-object-supported-correctly-or-rejected-as-unsupported', async (t) => {
  isError(t, await authorize({ request: requestObject() }), 'request_not_supported')
})

t.test('oidcc-claims-essential', async (t) => {
  const { userinfo } = await flow(t, { claims: JSON.stringify({ userinfo: { name: { essential: true } } }) })
  t.same(userinfo, { sub: user.id }, '§5.5.1: a claim that is not returned is no error')
})

t.test('oidcc-ensure-request-object-with-redirect-uri', (t) =>
  isErrorPage(t, { request: requestObject(), redirect_uri: ELSEWHERE }),
)

t.test('oidcc-refresh-token', async (t) => {
  const tick = freezeClock(t)
  const { tokens, claims } = await flow(t, { scope: 'openid offline_access', prompt: 'consent' })
  tick()
  const fields = { grant_type: 'refresh_token', refresh_token: tokens.refresh_token }
  const fresh = (await token(fields)).json()
  const { payload } = await verify(fresh.id_token)
  for (const name of ['iss', 'sub', 'aud', 'azp', 'auth_time']) t.equal(payload[name], claims[name], `§12.2: ${name}`)
  t.equal(payload.iat, claims.iat + 30)
  t.not(fresh.access_token, tokens.access_token)
  t.equal((await app.userinfo(fresh.access_token)).statusCode, 200)
  t.equal((await token(fields, other)).json().error, 'invalid_grant')
})

t.test('oidcc-ensure-request-with-valid-pkce-succeeds', async (t) => {
  // The pair of RFC 7636, appendix B.
  const pkce = { code_challenge: 'E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM', code_challenge_method: 'S256' }
  const { code } = await authorize(pkce)
  const tokens = await app.redeem(code, { code_verifier: 'dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk' })
  t.equal((await verify(tokens.id_token)).payload.sub, user.id)
})
