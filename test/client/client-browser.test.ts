import t from 'tap'
import { newEmail } from '../support/app.ts'
import { launchBrowser, newProfile } from '../support/browser.ts'
import { newAuthenticator } from '../support/factors.ts'
import { needs } from '../support/programs.ts'
import { startRig } from './rig.ts'

const REFRESH = '/auth/refresh'
const HOUR = 3_600_000
const browser = needs('chromium').skip ? undefined : await launchBrowser(t, { whole: true })

const refreshCookies = async (context) => (await context.cookies()).filter(({ name }) => name.endsWith('_refresh'))

/** `tab.call` resolves to what the client's method does, or to its error. */
async function setUp(t, options) {
  const rig = await startRig(t, options)
  const user = await rig.signUp()
  const { context, open, errors } = await newProfile(t, browser, { ignoreHTTPSErrors: true })
  async function newTab(origin = rig.url) {
    const page = await open(`${origin}/blank`)
    await page.evaluate(`import('${rig.url}/ui/client.js').then(({ createClient }) => {
      window.client = createClient({ baseUrl: '${rig.url}' })
      window.changes = []
      client.onChange((user) => changes.push(user && user.email))
    })`)
    const call = (method, ...args) =>
      page.evaluate(
        `client.${method}(...${JSON.stringify(args)}).catch((error) => ({ ...error, message: error.message }))`,
      )
    return { page, call, login: () => call('login', user.email, user.password) }
  }
  async function signedIn(count) {
    const tabs = [await newTab()]
    await tabs[0].login()
    while (tabs.length < count) {
      tabs.push(await newTab())
      await tabs.at(-1).call('restore')
    }
    return tabs
  }
  async function unharmed(...tabs) {
    for (const { page, call } of tabs) {
      t.equal((await call('refresh')).id, user.id, 'refreshes')
      t.same(await page.evaluate('changes'), [user.email], 'was never signed out')
    }
    t.equal(await rig.thefts(), 0, 'no theft event')
    t.same(errors, [])
  }
  return { rig, user, context, newTab, signedIn, unharmed }
}

t.test('five tabs refresh 200 times', needs('chromium'), async (t) => {
  const { rig, signedIn, unharmed } = await setUp(t)
  const tabs = await signedIn(5)
  const before = rig.calls(REFRESH).length
  await Promise.all(
    tabs.map(({ page }) => page.evaluate('(async () => { for (let i = 0; i < 40; i++) await client.refresh() })()')),
  )
  const calls = rig.calls(REFRESH).slice(before)
  t.equal(calls.length, 200)
  t.equal(new Set(calls.map(({ headers }) => headers.cookie)).size, 200, 'each token is shown once')
  t.equal(new Set(calls.map(({ body }) => body)).size, 200, 'each with a key of its own')
  await unharmed(...tabs)
})

t.test('a dropped response is asked for again, by any tab', needs('chromium'), async (t) => {
  const { rig, signedIn, unharmed } = await setUp(t)
  const [first, second] = await signedIn(2)
  rig.faults[REFRESH] = async ({ forward }) => void (await forward())
  t.match(await first.call('refresh'), { code: 'network', message: /try again/ })
  delete rig.faults[REFRESH]
  await unharmed(second, first)
})

t.test('a tab closes mid-refresh', needs('chromium'), async (t) => {
  const { rig, signedIn, unharmed } = await setUp(t)
  const [first, second] = await signedIn(2)
  const held = rig.holdNext(REFRESH)
  await first.page.evaluate('void client.refresh()')
  await held
  await first.page.close()
  await unharmed(second)
})

t.test('a frozen tab loses the lock, and its late cookie does no harm', needs('chromium'), async (t) => {
  const { rig, user, context, signedIn, unharmed } = await setUp(t)
  const [first, second] = await signedIn(2)
  const cookie = async () => (await refreshCookies(context))[0].value
  const held = rig.holdNext(REFRESH)
  await first.page.evaluate('void (window.late = client.refresh())')
  const release = await held
  // The debugger stops the tab's scripts and timers, with its lock held and its request still open.
  const cdp = await context.newCDPSession(first.page)
  await cdp.send('Debugger.enable')
  const paused = new Promise((resolve) => cdp.once('Debugger.paused', resolve))
  const stopped = cdp.send('Runtime.evaluate', { expression: 'debugger' })
  await paused

  t.equal((await second.call('refresh')).id, user.id, 'the other tab goes on')
  const older = await cookie()
  await second.call('refresh')
  t.not(await cookie(), older)
  release()
  while ((await cookie()) !== older) await second.page.waitForTimeout(20)
  await unharmed(second)

  await cdp.send('Debugger.resume')
  await stopped
  t.equal((await first.page.evaluate('late')).id, user.id)
  await unharmed(first, second)
})

t.test('offline, 503 and 429 keep the session', needs('chromium'), async (t) => {
  const { rig, context, newTab, signedIn, unharmed } = await setUp(t)
  const [first] = await signedIn(1)
  const fresh = await newTab()
  await context.setOffline(true)
  t.match(await first.call('refresh'), { code: 'network' })
  t.match(await first.call('logout'), { code: 'network' }, 'logout does not pretend')
  t.match(await fresh.call('restore'), { code: 'network' })
  await context.setOffline(false)
  for (const status of [503, 429]) {
    rig.faults[REFRESH] = ({ answer }) => answer(status, 'Try later', { 'retry-after': '7' })
    t.match(await first.call('refresh'), { status, retryAfter: 7 })
  }
  delete rig.faults[REFRESH]
  await unharmed(first, fresh)
})

for (const skew of [HOUR, -HOUR]) {
  t.test(`a clock that is wrong by ${skew / HOUR} h`, needs('chromium'), async (t) => {
    const { rig, context, signedIn, unharmed } = await setUp(t)
    await context.addInitScript(`{ const now = Date.now; window.skew = ${skew}; Date.now = () => now() + skew }`)
    const [tab] = await signedIn(1)
    const before = rig.calls(REFRESH).length
    t.type(await tab.call('accessToken'), 'string')
    t.equal(rig.calls(REFRESH).length, before, 'a new token is used as it is')
    await tab.page.evaluate('skew += 900_000')
    await tab.call('accessToken')
    t.equal(rig.calls(REFRESH).length, before + 1, 'and replaced after the device has slept')
    await unharmed(tab)
  })
}

t.test('login and logout reach the other tabs', needs('chromium'), async (t) => {
  const { rig, user, context, newTab } = await setUp(t)
  const [first, second] = [await newTab(), await newTab()]
  t.equal(await second.call('restore'), null)
  await first.login()
  await second.page.waitForFunction('client.user')
  const held = rig.holdNext(REFRESH)
  const refreshing = second.call('refresh')
  const release = await held
  await first.page.evaluate('void (window.leaving = client.logout())')
  release()
  await Promise.all([refreshing, first.page.evaluate('leaving')])
  await second.page.waitForFunction('!client.user')
  t.same(await second.page.evaluate('changes'), [user.email, null])
  t.equal(await second.call('accessToken'), undefined)
  t.same(await refreshCookies(context), [])
  t.equal(await rig.thefts(), 0)
})

t.test('a new address reaches every tab, from one that never restored', needs('chromium', 'openssl'), async (t) => {
  const { rig, user, newTab, signedIn } = await setUp(t, {
    https: true,
    host: 'auth.shop.test',
    allowed: ['app.shop.test'],
  })
  const [[own], app, email] = [await signedIn(1), await newTab(rig.at('app.shop.test')), newEmail()]
  await app.call('restore')
  await own.call('changeEmail', email, user.password)
  await (await newTab()).call('confirmEmail', await rig.lastToken(email), user.password)
  for (const { page } of [own, app]) {
    await page.waitForFunction('changes.length > 1')
    t.same(await page.evaluate('changes'), [user.email, email])
  }
  t.equal(await rig.thefts(), 0)
})

t.test('a sign-in whose cookie came without its body is found by restore', needs('chromium'), async (t) => {
  const { rig, signedIn } = await setUp(t)
  const [[tab], other] = [await signedIn(1), await rig.signUp()]
  rig.faults['/auth/login'] = async ({ forward }) => {
    const { headers, rawPayload } = await forward()
    return { statusCode: 200, headers: { ...headers, connection: 'close' }, rawPayload: rawPayload.subarray(0, 9) }
  }
  t.match(await tab.call('login', other.email, other.password), { code: 'network' })
  t.equal((await tab.call('restore')).id, other.id)
  t.equal(await rig.thefts(), 0)
})

t.test('a browser that has signed in gets past a lock that a stranger caused', needs('chromium'), async (t) => {
  const { rig, user, signedIn } = await setUp(t)
  const [tab] = await signedIn(1)
  await tab.call('logout')
  for (let i = 0; i < 5; i++) await rig.login({ ...user, password: 'wrong' })
  t.equal((await rig.login(user)).statusCode, 401)
  t.equal((await tab.login()).id, user.id)
})

t.test("a password manager's credential works without a toJSON of its own", needs('chromium'), async (t) => {
  const { rig, user, signedIn } = await setUp(t)
  const [{ page, call }] = await signedIn(1)
  const authenticator = newAuthenticator()
  await page.exposeFunction('vault', (verb, options) => authenticator[verb](options, { origin: rig.url }))
  await page.evaluate(() => {
    const text = (buffer) => new Uint8Array(buffer).toBase64({ alphabet: 'base64url', omitPadding: true })
    const bytes = (text) => Uint8Array.fromBase64(text, { alphabet: 'base64url' }).buffer
    const types = { create: AuthenticatorAttestationResponse, get: AuthenticatorAssertionResponse }
    for (const [verb, { prototype }] of Object.entries(types))
      navigator.credentials[verb] = async ({ publicKey: { challenge, rp, rpId, user } }) => {
        const made = await vault(verb, { challenge: text(challenge), rp, rpId, user: user && { id: text(user.id) } })
        const { transports, ...fields } = made.response
        const response = Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, bytes(value)]))
        const credential = { id: made.id, rawId: bytes(made.id), type: made.type, response }
        Object.setPrototypeOf(response, prototype)
        window.credential = Object.setPrototypeOf(credential, PublicKeyCredential.prototype)
        return credential
      }
  })
  t.match(await call('addPasskey', { password: user.password }, 'Vault'), { name: 'Vault' })
  await t.rejects(page.evaluate('credential.toJSON()'), /Illegal invocation/)
  await call('logout')
  const subjectId = (await rig.signUp()).id
  t.match(await call('loginWithPasskey', { subjectId }), { code: 'invalid_passkey', reason: 'other_account' })
  t.match(await call('loginWithPasskey', { subjectId: user.id }), { id: user.id, assurance: 'multi_factor' })
})

t.test('over https, from an allowed origin and from others', needs('chromium', 'openssl'), async (t) => {
  const allowed = ['app.shop.test', 'elsewhere.test']
  const { rig, user, context, newTab } = await setUp(t, { https: true, host: 'auth.shop.test', allowed })

  const crossSite = await newTab(rig.at('elsewhere.test'))
  t.match(await crossSite.login(), { code: 'cookie_blocked', message: /same site/ })
  t.same(await crossSite.page.evaluate('changes'), [])

  const app = await newTab(rig.at('app.shop.test'))
  t.equal((await app.login()).id, user.id)
  t.equal((await app.call('sessions')).length, 1, 'the blocked sign-in left no session behind')
  const cookies = await refreshCookies(context)
  t.match(cookies, [{ name: '__Host-keyturn_refresh', secure: true, httpOnly: true, sameSite: 'Strict' }])
  t.equal((await (await newTab()).call('restore')).id, user.id, "the server's own origin shares the session")

  const before = await context.cookies()
  for (const host of ['blog.shop.test', 'other.test']) {
    const { page, call } = await newTab(rig.at(host))
    for (const method of ['refresh', 'logout']) {
      t.match(await call(method), { code: 'network', message: `ALLOWED_ORIGINS lists ${rig.at(host)}` })
      // With no body there is no preflight, so this one reaches the server.
      await page.evaluate(
        `fetch('${rig.url}/auth/${method}', { method: 'POST', credentials: 'include' }).catch(() => {})`,
      )
      t.equal(rig.calls(`/auth/${method}`).at(-1).status, 403, `${host} cannot ${method}`)
    }
    await page.close()
  }
  t.same(await context.cookies(), before)
  t.equal((await app.call('refresh')).id, user.id)
  t.equal(await rig.thefts(), 0)
})
