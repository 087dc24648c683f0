import fc from 'fast-check'
import t from 'tap'
import { normalizeEmail } from '../../plugins/platform/email-address.ts'
import { PASSWORD, startApp } from '../support/app.ts'

const k = await startApp(t)
const send = (url, payload, type = 'application/json') => k.post(url, payload, { headers: { 'content-type': type } })

t.test('bad input gets a 4xx that names its cause', async (t) => {
  const login = (fields) => JSON.stringify({ email: 'a@example.com', password: PASSWORD, ...fields })
  const cases = [
    ['{"email":', { status: 400, code: 'invalid_json' }],
    [Buffer.from('{"email":"\xff"}', 'latin1'), { status: 400, code: 'invalid_json' }],
    ['[]', { status: 400, field: 'body' }],
    ['null', { status: 400, field: 'body' }],
    ['', { status: 400, field: 'email', detail: /required/ }],
    [login({ password: 123456789012 }), { status: 400, field: 'password', detail: /string/ }],
    [login({ email: ['a@example.com'] }), { status: 400, field: 'email' }],
    [login({ transport: 'pigeon' }), { status: 400, field: 'transport', detail: /cookie, body/ }],
    [login({ password: 'a\0b' }), { status: 400, field: 'password', detail: /NUL/ }],
    [login({ password: 'a\ud800b' }), { status: 400, field: 'password', detail: /surrogate/ }],
    [login({ email: 'a@example.com\r\nBcc: b@example.com' }), { status: 400, field: 'email', detail: /control/ }],
    [login({ email: 'a@example.com,b@example.com' }), { status: 400, code: 'invalid_email' }],
    [login({ email: 'a@evil.example/@example.com' }), { status: 400, code: 'invalid_email' }],
    [login({ email: `${'a'.repeat(250)}@example.com` }), { status: 400, detail: /254/ }],
    [`{"x":${'['.repeat(10_000)}${']'.repeat(10_000)}}`, { status: 400, detail: /nested/ }],
    [login({ password: 'x'.repeat(40_000) }), { status: 413, code: 'body_too_large' }],
  ]
  for (const [payload, problem] of cases) {
    const response = await send('/auth/login', payload)
    t.match(response.json(), problem)
    t.match(response.headers['content-type'], 'application/problem+json')
  }
  for (const type of ['text/plain', 'application/x-www-form-urlencoded']) {
    t.equal((await send('/auth/login', login(), type)).statusCode, 415)
  }
  t.match((await k.refresh('token', 'too short')).json(), { status: 400, field: 'retryKey' })
  t.match((await k.session('x', '?allow=everyone')).json(), { status: 400, field: 'allow' })
  t.match((await k.session('x', '?assurance=mfa')).json(), { status: 400, field: 'assurance' })
  t.match((await k.session('x', '?asurance=multi_factor')).json(), { status: 400, field: 'asurance' })
  t.match((await k.get('/auth/%zz')).json(), { status: 400, code: 'invalid_request' })
  t.match(await k.get('/auth/login?x=1'), { statusCode: 405, headers: { allow: /^POST$/ } })
  t.match((await k.post('/healthz')).json(), { status: 405, code: 'method_not_allowed' })
  t.match((await k.get('/auth/nothing')).json(), { status: 404 })
  t.match((await k.get('/nothing')).json(), { status: 404, code: 'not_found' })
})

t.test('an empty body counts as {}', async (t) => {
  t.equal((await k.post('/auth/logout')).statusCode, 204)
  t.equal((await send('/auth/logout', '')).statusCode, 204)
  t.equal((await send('/auth/logout', '', 'text/plain')).statusCode, 204)
  t.match((await send('/auth/refresh', '')).json(), { status: 401, code: 'missing_refresh_token' })
})

t.test('no body and no token causes a 5xx', async (t) => {
  const text = fc.oneof(fc.string({ unit: 'binary' }), fc.emailAddress(), fc.constantFrom('\0', '\ud800', PASSWORD))
  const value = fc.oneof({ arbitrary: text, weight: 6 }, fc.jsonValue({ maxDepth: 2 }))
  const fields = ['email', 'password', 'token', 'refreshToken', 'retryKey']
  const body = fc.record(Object.fromEntries(fields.map((name) => [name, value])), { requiredKeys: [] })
  const { paths } = (await k.get('/openapi.json')).json()
  const urls = Object.keys(paths).filter((url) => url.startsWith('/auth/') && paths[url].post)
  const property = fc.asyncProperty(fc.constantFrom(...urls), body, fc.string(), async (url, payload, token) => {
    const responses = [await send(url, JSON.stringify(payload)), await k.session(token)]
    return responses.every((response) => response.statusCode < 500)
  })
  await t.resolves(fc.assert(property, { seed: 1, numRuns: 400 }))
})

t.test('a failing query is 503, with no SQL or parameter in the response or the log', async (t) => {
  const broken = await startApp(t)
  const user = await broken.signUp()
  const { accessToken, refreshToken } = await broken.signIn(user)
  await broken.query('alter table keyturn.subjects rename to gone')
  for (const response of [
    await broken.login(user),
    await broken.refresh(refreshToken),
    await broken.session(accessToken),
  ]) {
    t.match(response.json(), { status: 503, code: 'unavailable' })
    t.notMatch(response.body, /select|keyturn\./i)
  }
  t.match(JSON.stringify(broken.logs), /42P01/)
  t.notMatch(JSON.stringify(broken.logs), /select |@example/i)
})

t.test('an address has a domain and a length that SMTP can carry', async (t) => {
  const longest = `${'é'.repeat(121)}@example.com`
  const domains = ['-b.example', 'b-.example', '-ü.example', 'ü-.example', '123', '0x7f.1']
  for (const email of [...domains.map((domain) => `a@${domain}`), `a${longest}`, '.a@example.com']) {
    t.throws(() => normalizeEmail(email), { code: 'invalid_email' }, email)
  }
  for (const email of [longest, 'a_b@b--c_d.example', 'a@163.com', 'a@x', 'a@192.0.2.1', 'a@xn--bcher-kva.example']) {
    t.equal(normalizeEmail(email), email)
  }
  t.equal(normalizeEmail('a@Bücher.example'), 'a@xn--bcher-kva.example')
})

t.test('the invisible marks that come with pasting are dropped from an address', async (t) => {
  const marks = fc.string({
    unit: fc.constantFrom(...'\u00ad\u061c\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u2060\u2066\u2069\ufeff'),
  })
  const typed = [...' Zoe\u0308@Bücher.example ']
  const property = fc.property(
    fc.array(marks, { minLength: typed.length + 1, maxLength: typed.length + 1 }),
    (gaps) => {
      return (
        normalizeEmail(gaps.map((gap, index) => gap + (typed[index] ?? '')).join('')) === 'zoë@xn--bcher-kva.example'
      )
    },
  )
  fc.assert(property, { seed: 1, numRuns: 500 })
  const user = await k.signUp()
  t.equal((await k.login({ email: `\u202a${user.email}\u202c\u200b` })).statusCode, 200)
  for (const email of ['a\u0007b@x.example', 'a\u0085b@x.example', 'a\u0600b@x.example', 'a@نامه\u200cای.example']) {
    t.throws(() => normalizeEmail(email), /control characters/, JSON.stringify(email))
  }
  t.equal(normalizeEmail('❤\ufe0f@x.example'), '❤\ufe0f@x.example', 'what may be stored already keeps its spelling')
})

t.test('normalising an address twice changes nothing', async (t) => {
  const part = fc.string({
    unit: fc.oneof(
      fc.constantFrom(...'aZ.+ßẞİıſKΣａ＠。\u0307\u0301\u200b\u200d\u202a\u00ad\ufeff'),
      fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }),
    ),
    minLength: 1,
    maxLength: 4,
  })
  let accepted = 0
  const property = fc.property(part, part, (local, domain) => {
    let once
    try {
      once = normalizeEmail(`${local}@${domain}.example`)
    } catch (error) {
      return error.code === 'invalid_email'
    }
    accepted++
    return normalizeEmail(once) === once
  })
  fc.assert(property, { seed: 1, numRuns: 5000 })
  t.ok(accepted > 500)
})
