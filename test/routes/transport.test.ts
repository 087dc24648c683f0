import t from 'tap'
import { ORIGIN, startApp } from '../support/app.ts'

const APP = 'https://app.example.com'
const PACKAGED = 'capacitor://localhost'
const k = await startApp(t, { allowedOrigins: [APP, PACKAGED] })
const user = await k.signUp()
const { email, password } = user
const from = (origin, cookie) => ({
  headers: { ...(origin && { origin }), ...(cookie && { cookie: `${cookie.name}=${cookie.value}` }) },
})

t.test('with an Origin the token travels by cookie and never in a body', async (t) => {
  const login = await k.login(user, from(ORIGIN))
  t.hasStrict(login.cookies[0], { name: 'keyturn_refresh', httpOnly: true, sameSite: 'Strict', path: '/' })
  const refreshed = await k.post('/auth/refresh', { transport: 'body' }, from(APP, login.cookies[0]))
  for (const response of [login, refreshed]) {
    t.same(Object.keys(response.json()), ['accessToken', 'tokenType', 'expiresIn'])
    t.equal(response.headers['cache-control'], 'no-store')
  }
  t.not(refreshed.cookies[0].value, login.cookies[0].value)
  const logout = await k.post('/auth/logout', undefined, from(ORIGIN, refreshed.cookies[0]))
  t.hasStrict(logout.cookies[0], { value: '', maxAge: 0 })
  t.equal((await k.session(refreshed.json().accessToken)).statusCode, 401)
})

t.test('without an Origin, or when asked, it travels in the body and sets no cookie', async (t) => {
  const asked = await k.post('/auth/login', { email, password, transport: 'body' }, from('https://other.example'))
  for (const response of [await k.login(user), asked, await k.refresh(asked.json().refreshToken)]) {
    t.match(response.json(), { tokenType: 'Bearer', expiresIn: 900, refreshToken: /^[\w-]{43}$/ })
    t.same(response.cookies, [])
  }
})

t.test('setting or using the cookie needs an allowed Origin', async (t) => {
  const [cookie] = (await k.login(user, from(ORIGIN))).cookies
  for (const origin of [
    undefined,
    'null',
    'https://evil.example.com',
    `${APP}.evil.example`,
    'http://localhost:3001',
  ]) {
    const attempts = [
      await k.post('/auth/login', { email, password, transport: 'cookie' }, from(origin)),
      await k.post('/auth/refresh', {}, from(origin, cookie)),
      await k.post('/auth/logout', {}, from(origin, cookie)),
    ]
    for (const response of attempts) t.match(response.json(), { status: 403, code: 'origin_not_allowed' })
  }
  t.equal((await k.post('/auth/refresh', {}, from(ORIGIN, cookie))).statusCode, 200, 'none of that spent it')
})

t.test('CORS answers only the allowed origins', async (t) => {
  const preflight = (origin) =>
    k.request('OPTIONS', '/auth/refresh', undefined, { headers: { origin, 'access-control-request-method': 'POST' } })
  const allowed = { 'access-control-allow-origin': APP, 'access-control-allow-credentials': 'true' }
  t.hasStrict((await preflight(APP)).headers, allowed)
  t.hasStrict((await k.get('/auth/session', from(APP))).headers, allowed, 'a browser can read a refusal')
  t.notOk((await preflight('https://evil.example')).headers['access-control-allow-origin'])
})

t.test('a packaged app gets CORS without credentials, and neither the frame nor a return from the pages', async (t) => {
  const headers = { origin: PACKAGED, 'access-control-request-method': 'POST' }
  const preflight = await k.request('OPTIONS', '/account/password', undefined, { headers })
  const login = await k.post('/auth/login', { email, password, transport: 'body' }, from(PACKAGED))
  t.ok(login.json().refreshToken)
  for (const response of [preflight, login, await k.get('/account', from(PACKAGED))]) {
    t.equal(response.headers['access-control-allow-origin'], PACKAGED)
    t.notOk(response.headers['access-control-allow-credentials'])
  }
  t.match(login.headers['access-control-expose-headers'], 'keyturn-device')
  const frame = await k.get('/ui/turns')
  t.notMatch(frame.body + frame.headers['content-security-policy'], PACKAGED)
  t.match((await k.get(`/ui?return_to=${APP}/home`)).headers.location, 'return_to')
  t.notMatch((await k.get(`/ui?return_to=${PACKAGED}/home`)).headers.location, 'return_to')
})

t.test('on https the cookie is __Host- and Secure, and nothing outlives the session', async (t) => {
  const secure = await startApp(t, { publicUrl: 'https://id.example.com', sessionLifetime: '20m' })
  const origin = 'https://id.example.com'
  const [cookie] = (await secure.login(await secure.signUp(), from(origin))).cookies
  t.hasStrict(cookie, { name: '__Host-keyturn_refresh', secure: true, path: '/', maxAge: 1200 })
  t.notOk(cookie.domain)
  const planted = { ...cookie, name: 'keyturn_refresh' }
  t.equal((await secure.post('/auth/refresh', {}, from(origin, planted))).statusCode, 401)
  await secure.passTime(1100)
  const late = await secure.post('/auth/refresh', {}, from(origin, cookie))
  t.ok(late.cookies[0].maxAge <= 100 && late.json().expiresIn <= 100)
})

t.test('a client over the rate limit can still log out, which is logged, and still gets the pages', async (t) => {
  const limited = await startApp(t, { rateLimitPerMinute: 1 })
  const { accessToken, refreshToken } = await limited.signIn(await limited.signUp())
  const ip = '192.0.2.7'
  await limited.post('/auth/refresh', {}, { ip })
  t.equal((await limited.post('/auth/refresh', {}, { ip })).statusCode, 429)
  t.equal((await limited.post('/auth/logout', { refreshToken }, { ip })).statusCode, 204)
  t.equal((await limited.session(accessToken)).statusCode, 401)
  t.ok(limited.logs.some(({ route, status }) => route === '/auth/logout' && status === 204))
  const pages = ['', '/sign-in', '/account', '/reset', '/turns', '/sign-in?return_to=%00']
  for (const path of [...pages, '/client.js', '/turns.js']) {
    t.ok((await limited.get(`/ui${path}`, { ip })).statusCode < 400, `/ui${path}`)
  }
})
