import { once } from 'node:events'
import { createServer } from 'node:http'
import t from 'tap'
import { newApplication } from '../oidc/rig.ts'
import { newEmail, PASSWORD } from '../support/app.ts'
import { needsChromium } from '../support/browser.ts'
import { alertOn, follow, heading, lastLink, press, sendSignIn, shows, signInAt, submit } from './actions.ts'
import { codesOn, scanApp } from './demands.ts'
import { inspector } from './look.ts'
import { stage, withPasskey } from './stage.ts'

t.setTimeout(300_000)

t.test('the pages of OpenID Connect', needsChromium(), async (t) => {
  const { k, visit } = await stage(t)
  // A real server on another site, because Playwright cannot stand in for the target of a redirect.
  const site = createServer((_request, response) => response.setHeader('content-type', 'text/html').end('the app'))
  await once(site.listen(0, '127.0.0.1'), 'listening')
  t.teardown(() => site.close().closeAllConnections())
  const SITE = `http://127.0.0.1:${site.address().port}`
  const [CALLBACK, BYE] = [`${SITE}/callback`, `${SITE}/bye`]

  let count = 0
  async function application(columns = {}) {
    const name = `<b>Wiki</b> ${++count}`
    const app = await newApplication(k, { name, redirectUris: [CALLBACK], postLogoutRedirectUris: [BYE], ...columns })
    return { ...app, name, start: (changes = {}) => k.url + app.url({ redirect_uri: CALLBACK, ...changes }) }
  }

  /** Waits until the browser is back at the application, and gives the response. */
  async function arrival(page) {
    await page.waitForURL(`${CALLBACK}?*`)
    return Object.fromEntries(new URL(page.url()).searchParams)
  }

  async function signedIn(t) {
    const [{ page }, user] = await Promise.all([visit(t), k.signUp()])
    await signInAt(page, k.url, user)
    return { page, user }
  }

  async function setUpApp(page) {
    const code = await scanApp(page)
    await page.locator('[name=code]').fill(code())
    await page.keyboard.press('Enter')
    await codesOn(page)
    for (const box of await page.getByRole('checkbox').all()) await box.check()
    await page.locator('.primary').click()
  }

  await t.test('sign-in names the application, works in a popup, and asks again when told to', async (t) => {
    const [app, user, { page: opener }] = await Promise.all([application(), k.signUp(), visit(t, SITE)])
    const opening = opener.waitForEvent('popup')
    await opener.evaluate((url) => void window.open(url), app.start({ login_hint: user.email }))
    const page = await opening
    await shows(page, `Continue to ${app.name}.`)
    await inspector(t, page)('oidc-sign-in')
    await submit(page, 'Sign in', { Password: PASSWORD })
    t.ok((await app.redeem((await arrival(page)).code, { redirect_uri: CALLBACK })).id_token)
    t.ok(await page.evaluate('Boolean(opener)'), 'the popup can still reach its opener')

    await page.goto(app.start({ prompt: 'login' }))
    await shows(page, 'you need to sign in once more')
    await page.route('**/auth/login', (route) => route.abort(), { times: 1 })
    await sendSignIn(page, user)
    t.ok(await alertOn(page), 'the old session does not pass for a sign-in that failed')
    await sendSignIn(page, user)
    t.ok((await arrival(page)).code)
    t.equal((await k.get('/ui/sign-in')).headers['cross-origin-opener-policy'], 'same-origin')
  })

  await t.test('a session without the single sign-on cookie goes on by itself, but only once', async (t) => {
    const [app, { page }] = await Promise.all([application(), signedIn(t)])
    const dropCookie = () => page.context().clearCookies({ name: /keyturn_sso/ })
    await dropCookie()
    await page.goto(app.start(), { waitUntil: 'commit' })
    t.ok((await arrival(page)).code)
    await dropCookie()
    await page.goto(app.start())
    await heading(page, 'You are signed in')
  })

  await t.test('an application that requires a second factor gets one: a new app, or a passkey', async (t) => {
    const [app, { page, user }] = await Promise.all([application({ requireMultiFactor: true }), signedIn(t)])
    await page.goto(app.start())
    await sendSignIn(page, user)
    await setUpApp(page)
    t.ok((await arrival(page)).code)

    const [other, { page: second }] = await Promise.all([k.signUp(), visit(t)])
    await withPasskey(k, second, other)
    await second.goto(app.start())
    await sendSignIn(second, other)
    await heading(second, 'Use your passkey')
    await press(second, 'Sign in with a passkey')
    t.ok((await arrival(second)).code)
    await second.goto(app.start({ prompt: 'login' }))
    await press(second, 'Sign in with a passkey')
    t.ok((await arrival(second)).code)
  })

  await t.test('signing up on the way ends in the application', async (t) => {
    const [app, email] = [await application(), newEmail()]
    const { page } = await visit(t, app.start({ prompt: 'create' }))
    await submit(page, 'Create account', { 'Email address': email, Password: PASSWORD })
    await heading(page, 'Check your email')
    await page.goto(await lastLink(k, email))
    await submit(page, 'Confirm address', { Password: PASSWORD })
    await follow(page, 'Sign in')
    await shows(page, `Continue to ${app.name}.`)
    await submit(page, 'Sign in', { Password: PASSWORD })
    t.ok((await arrival(page)).code)
  })

  await t.test('consent is denied, then given, and then not asked for again', async (t) => {
    const [app, { page, user }] = await Promise.all([application({ consent: true }), signedIn(t)])
    const start = app.start({ scope: 'openid email unheard-of' })
    await page.goto(start)
    await shows(page, `Signed in as ${user.email}`)
    t.same(await page.getByRole('listitem').allTextContents(), [
      'Know which account is yours',
      'See your email address',
    ])
    await inspector(t, page)('oidc-consent')
    await press(page, 'Deny')
    t.match(await arrival(page), { error: 'access_denied', state: 's' })
    await page.goto(start)
    await press(page, 'Allow')
    t.ok((await arrival(page)).code)
    await page.goto(start)
    t.ok((await arrival(page)).code)
    t.equal((await k.get('/ui/consent?return_to=/ui/account')).statusCode, 400)
  })

  await t.test('signing out asks first, and ends at the application or on a page', async (t) => {
    const [app, { page }] = await Promise.all([application(), signedIn(t)])
    const query = new URLSearchParams({ client_id: app.id, post_logout_redirect_uri: BYE, state: 'x' })
    await page.goto(`${k.url}/oauth/logout?${query}`)
    await inspector(t, page)('oidc-logout')
    await follow(page, 'Stay signed in')
    await heading(page, 'Your account')
    await page.goto(`${k.url}/oauth/logout?${query}`)
    await press(page, 'Sign out')
    await page.waitForURL(`${BYE}?state=x`)
    await page.goto(app.start({ prompt: 'none' }))
    t.equal((await arrival(page)).error, 'login_required')
    await page.goto(`${k.url}/oauth/logout`)
    await heading(page, 'You are signed out')
    await inspector(t, page)('oidc-signed-out')
  })

  await t.test('a wrong redirect URI is shown as text, in the language that is picked', async (t) => {
    const wrong = `https://elsewhere.example.test/<img src=x>${'a'.repeat(80)}`
    const { page } = await visit(t, (await application()).start({ redirect_uri: wrong }))
    t.equal(await page.locator('code').textContent(), `redirect_uri=${wrong}`)
    t.equal(await page.locator('main a, main img').count(), 0)
    await inspector(t, page)('oidc-error')
    await page.getByLabel('Language').selectOption('de')
    await heading(page, 'Diese Anfrage kann nicht fortgesetzt werden')
  })

  async function device(columns = {}) {
    const app = await application({ device: true, ...columns })
    const begun = (await app.post('device_authorization', { scope: 'openid profile' })).json()
    const grant = { grant_type: 'urn:ietf:params:oauth:grant-type:device_code', device_code: begun.device_code }
    return { ...begun, name: app.name, poll: async () => (await app.post('token', grant)).json() }
  }

  await t.test('a device’s link survives sign-in and a step up, and a typed code can be denied', async (t) => {
    const [first, second, user] = await Promise.all([device({ requireMultiFactor: true }), device(), k.signUp()])
    const { page } = await visit(t, first.verification_uri_complete)
    await sendSignIn(page, user)
    await shows(page, `${first.name} would like to:`)
    await shows(page, first.user_code)
    await press(page, 'Allow')
    t.match(await alertOn(page), 'second factor')
    await inspector(t, page)('oidc-device-confirm')
    await follow(page, 'Sign in')
    await sendSignIn(page, user)
    await setUpApp(page)
    await press(page, 'Allow')
    await heading(page, 'Device connected')
    t.ok((await first.poll()).access_token)

    await page.goto(second.verification_uri)
    await submit(page, 'Continue', { Code: first.user_code })
    t.match(await alertOn(page), 'That code is wrong')
    await inspector(t, page)('oidc-device-code')
    await submit(page, 'Continue', { Code: second.user_code.toLowerCase().replace('-', ' ') })
    await press(page, 'Deny')
    await heading(page, 'Request denied')
    t.equal((await second.poll()).error, 'access_denied')
  })
})
