import t from 'tap'
import { claimsOf, startApp } from '../support/app.ts'
import { basic, ISSUED, services } from './services.ts'

const k = await startApp(t, { rateLimitPerMinute: 20 })
const s = services(k)
const service = await s.create('read', 'write')
const inBody = { client_id: service.clientId, client_secret: service.clientSecret }

t.test('a token has the claims of RFC 9068, no address, and is not stored on the way', async (t) => {
  const response = await s.grant(service)
  t.match(response.headers, { 'cache-control': 'no-store', pragma: 'no-cache' })
  const { access_token, ...rest } = response.json()
  t.strictSame(rest, { token_type: 'Bearer', expires_in: 900, scope: 'read write' })
  const claims = claimsOf(access_token)
  t.match(claims, { sub: service.clientId, client_id: service.clientId, scope: 'read write', assurance: 'service' })
  t.notOk('email' in claims || 'email_verified' in claims)
  t.not(claims.jti, claimsOf(await s.token(service)).jti)
  t.strictSame((await k.session(access_token, '?allow=service')).json().scopes, ['read', 'write'])
})

t.test('scope narrows, and an empty parameter counts as left out', async (t) => {
  t.equal(claimsOf(await s.token(service, { scope: 'write write' })).scope, 'write')
  t.equal(claimsOf(await s.token(service, { scope: '', client_secret: '', unknown: 'x' })).scope, 'read write')
  t.ok(await s.token(service, { client_id: service.clientId }))
})

t.test('each bad request gets its error of RFC 6749', async (t) => {
  const auth = basic(service)
  for (const [fields, authorization, error] of [
    [{ ...ISSUED, scope: 'read admin' }, auth, 'invalid_scope'],
    [{ ...ISSUED, scope: ' ' }, auth, 'invalid_scope'],
    [{ grant_type: 'password' }, auth, 'unsupported_grant_type'],
    ['', auth, 'invalid_request'],
    ['grant_type=client_credentials&scope=read&scope=read', auth, 'invalid_request'],
    ['grant_type=client_credentials&x=1&x=2', auth, 'invalid_request'],
    [{ ...ISSUED, ...inBody }, auth, 'invalid_request'],
    [{ ...ISSUED, client_id: 'another' }, auth, 'invalid_request'],
    [ISSUED, undefined, 'invalid_client'],
    [ISSUED, 'Basic !', 'invalid_client'],
    [ISSUED, `Bearer ${await s.token(service)}`, 'invalid_client'],
    [ISSUED, basic({ ...service, clientSecret: 'wrong' }), 'invalid_client'],
    [ISSUED, basic({ ...service, clientId: '%00' }), 'invalid_client'],
    [ISSUED, basic({ ...service, clientId: '%' }), 'invalid_client'],
    [{ ...ISSUED, ...inBody, client_secret: (await s.create()).clientSecret }, undefined, 'invalid_client'],
  ]) {
    const response = await s.form('token', fields, authorization)
    t.strictSame(
      [response.json().error, response.statusCode, response.headers['www-authenticate']],
      error === 'invalid_client' ? [error, 401, 'Basic realm="oauth"'] : [error, 400, undefined],
    )
  }
  const json = await k.post('/oauth/token', { ...ISSUED, ...inBody })
  t.same([json.statusCode, json.json().error], [400, 'invalid_request'])
  t.equal((await s.form('../auth/login', { email: 'a@example.com', password: 'x' })).statusCode, 415)
})

t.test('failures neither grow the audit trail nor shut the service out', async (t) => {
  const target = await s.create()
  const from = { ip: '192.0.2.1' }
  const replica = k.app.db.embedded ? s : services(await startApp(t, { beside: k }))
  const before = (await k.events('service_authentication_failed')).length
  for (let n = 0; n < 40; n++) {
    await (n % 2 ? s : replica).grant({ ...target, clientSecret: `guess${n}` }, {}, from)
    await (n % 2 ? s : replica).grant({ ...target, clientId: `svc_${String(n).padStart(32, '0')}` }, {}, from)
  }
  const added = (await k.events('service_authentication_failed')).slice(before)
  // Twice as many if a sampling window ends meanwhile.
  t.ok(added.length <= 4 && added.some((event) => event.subject_id === target.clientId))
  t.equal((await s.grant(target, {}, from)).statusCode, 200)
})

t.test('calls that share a statement each get their own answer', async (t) => {
  const other = await s.create('other')
  const callers = [service, other, { ...other, clientId: '%00' }, service, { ...service, clientId: other.clientId }]
  const answers = await Promise.all(callers.map(async (caller) => (await s.grant(caller)).json()))
  t.same(
    answers.map(({ scope, error }) => scope ?? error),
    ['read write', 'other', 'invalid_client', 'read write', 'invalid_client'],
  )
})

t.test('introspection is live, tells users from services, and answers services alone', async (t) => {
  const user = await k.signUp()
  const { accessToken, refreshToken } = await k.signIn(user)
  const own = await s.token(service)
  const about = async (token) => (await s.introspect(service, token)).json()
  t.match(await about(accessToken), { active: true, subject_type: 'user', sub: user.id, client_id: undefined })
  t.match(await about(own), { active: true, subject_type: 'service', client_id: service.clientId, email: undefined })
  t.equal((await s.form('introspect', { token: accessToken }, `Bearer ${own}`)).json().active, true)
  for (const caller of [undefined, `Bearer ${accessToken}`, basic({ ...service, clientSecret: 'wrong' })]) {
    t.equal((await s.form('introspect', { token: own }, caller)).statusCode, 401)
  }
  t.equal((await s.introspect(service, '')).json().error, 'invalid_request')
  for (const token of ['garbage', refreshToken, k.app.accessTokens.sign(claimsOf(own), 0).slice(0, -4)]) {
    t.strictSame(await about(token), { active: false })
  }
  t.strictSame(await about(k.app.accessTokens.sign({ ...claimsOf(own), exp: 1 }, 0)), { active: false })
  await k.post('/auth/logout', { refreshToken })
  t.strictSame(await about(accessToken), { active: false })
})

t.test('a database that cannot answer is 503, never inactive or a refusal', async (t) => {
  const { accessToken } = await k.signIn(await k.signUp())
  for (const [table, ask] of [
    ['sessions', () => s.introspect(service, accessToken)],
    ['service_secrets', () => s.introspect(service, accessToken)],
    ['service_secrets', () => s.grant(service)],
  ]) {
    await k.query(`alter table keyturn.${table} rename to away`)
    const response = await ask()
    await k.query(`alter table keyturn.away rename to ${table}`)
    t.same([response.statusCode, response.json().error], [503, 'temporarily_unavailable'])
  }
})
