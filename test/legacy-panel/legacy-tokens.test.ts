import { createHash } from 'node:crypto'
import fc from 'fast-check'
import t from 'tap'
import { claimsOf, startApp } from '../support/app.ts'
import { AGENTS, check, encode, PANEL_SECRET, panelToken, signed } from './panel.ts'

let auth: unknown
let reads = 0
const legacyPanelSource = {
  read() {
    reads++
    return typeof auth === 'function' ? auth() : auth
  },
}
const k = await startApp(t, { legacyPanelJwtSecret: PANEL_SECRET, core: { legacyPanelSource } })
const status = async (token, agent?) => (await check(k, token, agent)).statusCode
const token = panelToken()

t.test('a panel login is the legacy user, with one factor, and only where it is admitted', async (t) => {
  auth = { token, twoFactorActivated: true }
  const { iat, exp } = claimsOf(token)
  t.strictSame((await check(k, token)).json(), {
    subject: { type: 'user', id: 'usr_legacy_primary' },
    provider: 'legacy_panel',
    assurance: 'single_factor',
    authenticationId: `legacy_panel:${createHash('sha256').update(token).digest('hex')}`,
    authenticatedAt: new Date(iat * 1000).toISOString(),
    expiresAt: new Date(exp * 1000).toISOString(),
    ...{ email: null, emailVerified: false, username: null, name: null, roles: [], groups: [] },
  })
  t.equal((await k.session(token)).statusCode, 403)
  t.equal((await k.session(token, '?allow=legacy&assurance=multi_factor')).statusCode, 403)
})

t.test('the primary token is good on both platforms, and a listed one on its own', async (t) => {
  for (const [state, expected] of [
    [{ token }, [200, 200]],
    [{ tokens: { desktop: token, mobile: null } }, [200, 401]],
    [{ token: '', tokens: { mobile: [{ value: panelToken() }, { value: token }] } }, [401, 200]],
    [{ token: '', tokens: { desktop: '', mobile: [] } }, [401, 401]],
    [{}, [401, 401]],
  ]) {
    auth = state
    t.same([await status(token, AGENTS.desktop), await status(token, AGENTS.mobile)], expected)
  }
  auth = { tokens: { mobile: token } }
  t.equal(await status(token, 'Windows Phone; Android'), 401)
  t.equal(await status(token, 'axios/1.6'), 200, 'the panel too finds "ios" in this')
  t.equal(await status(token, `${'x'.repeat(1000)} Android`), 200)
})

t.test('a bad token is refused before any read, even if the store lists it', async (t) => {
  const now = Math.floor(Date.now() / 1000)
  let clock = now * 1000
  t.capture(Date, 'now', () => clock)
  const [header, payload] = token.split('.')
  for (const [name, bad] of Object.entries({
    signature: signed(`${header}.${payload}`, 'another secret'),
    HS256: signed(`${encode({ alg: 'HS256' })}.${payload}`, PANEL_SECRET, 'sha256'),
    'another algorithm named': panelToken({}, { alg: 'none' }),
    'a critical extension': panelToken({}, { crit: ['unknown'], unknown: true }),
    'not UTF-8': signed(
      `${header}.${Buffer.from(JSON.stringify({ data: 'é', iat: now, exp: now + 60 }), 'latin1').toString('base64url')}`,
    ),
    'extra claim': panelToken({ sub: 'admin' }),
    'missing claim': panelToken({ exp: undefined }),
    'empty data': panelToken({ data: '' }),
    'long data': panelToken({ data: 'x'.repeat(257) }),
    'time as text': panelToken({ exp: `${now + 60}` }),
    'time beyond any date': panelToken({ exp: 9e12 }),
    'null payload': signed(`${header}.${encode(null)}`),
    padding: signed(`${header}.${payload}=`),
    oversize: panelToken({}, { padding: 'x'.repeat(4096) }),
    'now == exp': panelToken({ exp: now }),
    'future iat': panelToken({ iat: now + 1 }),
  })) {
    auth = { token: bad }
    reads = 0
    t.same([await status(bad), reads], [401, 0], name)
  }
  auth = { token: panelToken({ iat: now, exp: now + 1, data: 'x'.repeat(256) }) }
  t.equal(await status(auth.token), 200)
  clock += 999
  t.equal(await status(auth.token), 200)
})

t.test('no altered token passes', async () => {
  const inserted = fc.string({ unit: fc.constantFrom(...'ABQgwxyz019-_+/=.'), maxLength: 3 })
  await fc.assert(
    fc.asyncProperty(fc.nat(token.length), fc.nat(3), inserted, async (at, removed, text) => {
      const altered = token.slice(0, at) + text + token.slice(at + removed)
      fc.pre(altered !== token)
      auth = { token, tokens: { desktop: altered } }
      return (await status(altered)) === 401
    }),
    { numRuns: 1000 },
  )
})

t.test('a source that fails or never answers gives 503, and nothing holds the token', async (t) => {
  for (const failing of [() => Promise.reject(new SyntaxError(token)), () => new Promise(() => {}), () => token]) {
    auth = failing
    const response = await check(k, token)
    t.equal(response.statusCode, 503)
    t.notMatch(response.body, token)
  }
  t.match(JSON.stringify(k.logs), /source threw SyntaxError.*did not answer.*wrong shape/)
  t.notMatch(JSON.stringify([k.logs, await k.dump()]), token.split('.')[2])
})

t.test('a disabled subject and a revoked binding each refuse by themselves', async (t) => {
  auth = { token }
  const setStatus = (to) => `update keyturn.subjects set status = '${to}', version = version + 1`
  const bind = (version, state) =>
    `insert into keyturn.bindings values ('legacy_panel', 'singleton', ${version}, 'usr_legacy_primary', '${state}')`
  for (const [change, expected] of [
    [setStatus('disabled'), 401],
    [setStatus('active'), 200],
    [bind(2, 'revoked'), 401],
    [bind(3, 'active'), 200],
  ]) {
    await k.query(change)
    t.equal(await status(token), expected, change)
  }
})

t.test('the bridge is off by default, and does not start half set up', async (t) => {
  t.equal((await check(await startApp(t, { legacyPanelJwtSecret: PANEL_SECRET }), token)).statusCode, 401)
  await t.rejects(startApp(t, { legacyPanelStore: 'auth.json' }), /LEGACY_PANEL_JWT_SECRET is required/)
  await t.rejects(startApp(t, { core: { legacyPanelSource } }), /LEGACY_PANEL_JWT_SECRET is required/)
})
