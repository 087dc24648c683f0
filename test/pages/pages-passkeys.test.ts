import { createServer } from 'node:http'
import t from 'tap'
import { onEnd, PASSWORD } from '../support/app.ts'
import { launchBrowser, needsChromium, newProfile, serveApp } from '../support/browser.ts'
import { eventually } from '../support/process.ts'
import { alertOn, heading, signInAt, statusOf, submit } from './actions.ts'
import { inspector } from './look.ts'

t.setTimeout(300_000)
const AUTHENTICATOR = {
  protocol: 'ctap2',
  transport: 'internal',
  hasResidentKey: true,
  hasUserVerification: true,
  isUserVerified: true,
}

const press = (page, name) => page.getByRole('button', { name, exact: true }).click()

t.test('passkeys, on the pages', needsChromium(), async (t) => {
  const browser = await launchBrowser(t)
  const k = await serveApp(t)
  const signInPage = `${k.url}/ui/sign-in`

  /** Someone on the account page who has just added a passkey. */
  async function owner(t, name = 'Laptop') {
    const user = await k.signUp()
    const { context, open, errors } = await newProfile(t, browser)
    // The virtual authenticator answers autofill unasked, so that is off until a test turns it on.
    await context.addInitScript(`if (globalThis.PublicKeyCredential && location.host && !sessionStorage.autofill)
      PublicKeyCredential.isConditionalMediationAvailable = async () => false`)
    const page = await open()
    const cdp = await context.newCDPSession(page)
    await cdp.send('WebAuthn.enable')
    await cdp.send('WebAuthn.addVirtualAuthenticator', { options: AUTHENTICATOR })
    await signInAt(page, k.url, user)
    await submit(page, 'Add a passkey')
    await submit(page, 'Create passkey', { 'Name (optional)': name, Password: PASSWORD })
    await statusOf(page, 'add-passkey')
    return { user, page, errors, inspect: inspector(t, page) }
  }

  await t.test('a person signs in by button and by autofill, and removing the passkey signs them out', async (t) => {
    const { page, errors, inspect } = await owner(t)
    await submit(page, 'Sign out')
    await heading(page, 'Sign in')
    await inspect('sign-in')
    await submit(page, 'Sign in with a passkey')
    await page.locator('#passkeys').getByText('Last used').waitFor()

    await page.evaluate('sessionStorage.autofill = 1')
    const answered = page.waitForResponse('**/auth/passkey')
    await submit(page, 'Sign out')
    t.equal((await answered).status(), 200)
    await heading(page, 'Your account')
    await inspect('passkeys')

    await submit(page, 'Add a passkey')
    await submit(page, 'Create passkey', { Password: PASSWORD })
    t.match(await alertOn(page), 'already has a passkey')
    await inspect('add-passkey')
    await press(page, 'Cancel')
    await press(page, 'Remove Laptop')
    await submit(page, 'Remove passkey', { Password: PASSWORD })
    await heading(page, 'Passkey removed')
    await inspect('signed-out')
    await page.getByRole('link', { name: 'Sign in' }).click()
    t.match(await alertOn(page), 'That passkey does not work here')
    t.same(errors, [])
  })

  await t.test('a hostile name shows as text, and a change carries on after signing in with the passkey', async (t) => {
    const markup = '<img src=x onerror=alert(1)>'
    const { page, errors, inspect } = await owner(t, markup)
    t.equal(await page.locator('#passkeys li strong').textContent(), markup)
    await press(page, `Remove ${markup}`)
    t.equal(await page.locator('#proof-heading').textContent(), `Remove “${markup}”`)
    t.equal(await page.locator('img').count(), 0)
    await page.keyboard.press('Escape')
    await press(page, `Rename ${markup}`)
    await inspect('rename')
    await submit(page, 'Save name', { Name: 'Phone' })
    await page.getByRole('button', { name: 'Rename Phone' }).waitFor()

    await submit(page, 'Set up an app')
    await submit(page, 'Continue', { Password: PASSWORD })
    t.match(await alertOn(page), 'sign in with a passkey')
    await inspect('proof-passkey')
    await press(page, 'Continue with a passkey')
    await page.locator('.qr').waitFor()
    t.equal(await page.locator('#sessions li').count(), 1, 'the replaced session does not linger')
    t.same(errors, [])
  })

  await t.test('a reset suspends it until it is confirmed', async (t) => {
    const { user, page, errors, inspect } = await owner(t)
    const password = 'a second long passphrase'
    await k.post('/auth/reset-password', { token: await k.resetToken(user.email), password })
    await page.goto(signInPage)
    await submit(page, 'Sign in with a passkey')
    t.match(await alertOn(page), 'confirm the passkey')
    await signInAt(page, k.url, { ...user, password })
    await inspect('suspended')
    await press(page, 'Confirm Laptop')
    await inspect('confirm-passkey')
    await submit(page, 'Confirm passkey', { Password: password })
    t.match(await statusOf(page, 'add-passkey'), 'works again')
    await submit(page, 'Sign out')
    await submit(page, 'Sign in with a passkey')
    await heading(page, 'Your account')
    t.same(errors, [])
  })

  await t.test('an assertion made on another origin, or sent twice, fails', async (t) => {
    const { page } = await owner(t)
    const other = createServer((_request, response) => response.end('another origin'))
    await new Promise((resolve) => other.listen(0, '127.0.0.1', resolve))
    onEnd(t, () => other.close().closeAllConnections())
    async function assertion() {
      return page.evaluate(async (options) => {
        const publicKey = PublicKeyCredential.parseRequestOptionsFromJSON(options)
        return (await navigator.credentials.get({ publicKey })).toJSON()
      }, (await k.post('/auth/passkey/options')).json())
    }
    const credential = await assertion()
    t.equal((await k.post('/auth/passkey', { credential })).statusCode, 200)
    t.equal((await k.post('/auth/passkey', { credential })).json().code, 'invalid_passkey')
    // Another port has the same passkey domain, so the browser signs and only the server can refuse.
    await page.goto(`http://localhost:${other.address().port}`)
    t.equal((await k.post('/auth/passkey', { credential: await assertion() })).json().code, 'invalid_passkey')
  })

  await t.test('autofill holds no lock, and is renewed before its options expire', async (t) => {
    const { context, open } = await newProfile(t, browser)
    await context.clock.install()
    await context.addInitScript(`globalThis.asked = []
      PublicKeyCredential.isConditionalMediationAvailable = async () => true
      navigator.credentials.get = (options) => new Promise((_, reject) => {
        asked.push(options)
        options.signal.onabort = () => reject(options.signal.reason)
      })`)
    const page = await open(signInPage)
    await eventually(() => page.evaluate('asked.length === 1'))
    await page.evaluate(`import('/ui/client.js').then((module) => module.createClient({ baseUrl: '/' }).restore())`)
    await context.clock.fastForward('09:00')
    await eventually(() => page.evaluate('asked.length === 2'))
    t.same(await page.evaluate('asked.map(({ mediation, signal }) => [mediation, signal.aborted])'), [
      ['conditional', true],
      ['conditional', false],
    ])
    t.equal(await page.locator('[role=alert]:not(:empty)').count(), 0)
  })

  await t.test('a browser without them is offered none, and the client says why', async (t) => {
    const { context, open, errors } = await newProfile(t, browser)
    await context.addInitScript('delete globalThis.PublicKeyCredential?.parseRequestOptionsFromJSON')
    const page = await open(signInPage)
    t.notOk(await page.locator('#passkey').isVisible())
    const code = await page.evaluate(`import('/ui/client.js')
      .then((module) => module.createClient({ baseUrl: '/' }).loginWithPasskey()).catch((error) => error.code)`)
    t.equal(code, 'passkey_unsupported')
    await signInAt(page, k.url, await k.signUp())
    t.ok(await page.getByText('This browser cannot add passkeys').isVisible())
    t.same(errors, [])
  })
})
