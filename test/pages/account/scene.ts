import { claimsOf, newAddress, ORIGIN, PASSWORD } from '../../support/app.ts'
import { launchBrowser, newProfile, serveApp } from '../../support/browser.ts'
import { withTotp } from '../../support/factors.ts'
import { setColumns } from '../../support/people.ts'

const AUTHENTICATOR = {
  protocol: 'ctap2',
  transport: 'internal',
  hasResidentKey: true,
  hasUserVerification: true,
  isUserVerified: true,
}

export const button = (page, name) => page.getByRole('button', { name, exact: typeof name === 'string' })
export const press = (page, name) => button(page, name).click()
export const sees = (page, text) => page.getByText(text).first().waitFor()

/** Fills in the proof dialog by its labels, and returns the button that submits it. */
export async function fillProof(page, fields = {}) {
  const dialog = page.locator('dialog')
  for (const [label, value] of Object.entries({ Password: PASSWORD, ...fields })) {
    await dialog.getByLabel(label, { exact: true }).fill(value)
  }
  return dialog.locator('[type=submit]')
}

export const prove = async (page, fields) => (await fillProof(page, fields)).click()

export async function shownCodes(page) {
  await page.locator('.codes').waitFor()
  return page.locator('.codes li').allTextContents()
}

/** What the page does when the user comes back to its tab. */
export const comeBack = (page) => page.evaluate(`document.dispatchEvent(new Event('visibilitychange'))`)

/** Stops the page's timers until the test moves them on. */
export const pauseClock = async (page) => page.clock.pauseAt((await page.evaluate('Date.now()')) + 1000)

/** One browser and one app for a file. `visit` brings someone to the account page, each from an address of their own. */
export async function stage(t, settings = {}) {
  const browser = await launchBrowser(t)
  const k = await serveApp(t, { trustProxy: ['127.0.0.1'], allowedOrigins: [ORIGIN], ...settings })

  /**
   * `before(user, token)` prepares the account once the browser's session has begun with the password alone. `totp`
   * turns the app on at that point. `keys` gives the browser an authenticator. With `passkeyOnly`, the account ends
   * up with no password, and has just signed in with a passkey. The rest are Playwright's options.
   */
  async function visit(
    t,
    { user: given, totp, before, passkeyOnly, keys = passkeyOnly, path = '/ui/account', ...options } = {},
  ) {
    let user = given ?? (await k.signUp())
    const extraHTTPHeaders = { 'x-forwarded-for': newAddress() }
    const profile = await newProfile(t, browser, { extraHTTPHeaders, ...options })
    const { context } = profile
    context.setDefaultTimeout(10_000)
    await context.clock.install()
    const post = async (route, data) =>
      (
        await context.request.post(k.url + route, {
          data: { ...data, transport: 'cookie' },
          headers: { origin: k.url },
        })
      ).json()
    let session = await post('/auth/login', { email: user.email, username: user.username, password: user.password })
    if (session.challenge) {
      session = await post('/auth/second-factor', { challenge: session.challenge, code: user.recoveryCodes.pop() })
    }
    let token = session.accessToken
    if (totp) user = await withTotp(k, user)
    const prepared = await before?.(user, token)
    const page = await profile.open()
    let keyring
    if (keys) {
      // The virtual authenticator would answer the sign-in page's autofill unasked.
      await context.addInitScript(
        'if (globalThis.PublicKeyCredential) PublicKeyCredential.isConditionalMediationAvailable = async () => false',
      )
      const cdp = await context.newCDPSession(page)
      await cdp.send('WebAuthn.enable')
      const added = await cdp.send('WebAuthn.addVirtualAuthenticator', { options: AUTHENTICATOR })
      keyring = (command, params) => cdp.send(`WebAuthn.${command}`, { ...added, ...params })
    }
    if (passkeyOnly) {
      await page.goto(`${k.url}/ui/client.js`)
      const ask = (method, parse, options) =>
        page.evaluate(`navigator.credentials.${method}({ publicKey: PublicKeyCredential.${parse}(${options.body}) })
          .then((credential) => credential.toJSON())`)
      const creation = await k.post('/account/passkeys/options', { password: PASSWORD }, { token })
      const made = await ask('create', 'parseCreationOptionsFromJSON', creation)
      await k.post('/account/passkeys', { credential: made, name: 'Laptop' }, { token })
      const credential = await ask('get', 'parseRequestOptionsFromJSON', await k.post('/auth/passkey/options'))
      token = (await post('/auth/passkey', { credential })).accessToken
      await setColumns(k, user, { passwordHash: null, ...passkeyOnly.columns })
    }
    await page.goto(k.url + path)
    await page.locator('h1').waitFor()
    const read = async (route = '') => (await k.get(`/account${route}`, { token })).json()
    const endSession = () => k.request('DELETE', `/account/sessions/${claimsOf(token).sid}`, undefined, { token })
    return { ...profile, page, user, token, read, endSession, keyring, prepared }
  }

  const unverify = ({ id }) => k.query(`update keyturn.accounts set email_verified = false where subject_id = '${id}'`)
  const suspend = ({ id }) => k.query(`update keyturn.passkeys set suspended = true where subject_id = '${id}'`)

  /** Spends all but `left` of a user's recovery codes. */
  async function leaveCodes(user, left) {
    while (user.recoveryCodes.length > left) await user.answer(user.recoveryCodes.pop())
  }

  return { k, visit, unverify, suspend, leaveCodes }
}
