import { newEmail, OPERATOR, PASSWORD } from '../support/app.ts'
import { launchBrowser, newProfile, serveApp } from '../support/browser.ts'
import { lastLink } from './actions.ts'

export const APP = 'https://app.example.test'
export const NEW_PASSWORD = 'a second long passphrase'

/** The button, the field and the closing heading of each page that a mailed link leads to. */
export const LINK_PAGES = {
  verify: ['Confirm address', 'Password', 'Address confirmed'],
  reset: ['Save password', 'New password', 'Password changed'],
  'set-password': ['Save password', 'New password', 'Password saved'],
  'confirm-email': ['Confirm address', 'Password', 'Address changed'],
}

/** One browser and one server for a file's tests. Every browser request has the same IP address, so that is not limited. */
export async function stage(t, options = {}) {
  const [browser, k] = await Promise.all([
    launchBrowser(t),
    serveApp(t, { allowedOrigins: [APP], lockoutIpLadder: '1000:1', ...options }),
  ])

  /** A new profile with a page, in which APP is a stand-in for the application. */
  async function visit(t, url?: string, { clock = false, ...options } = {}) {
    const profile = await newProfile(t, browser, options)
    profile.context.setDefaultTimeout(15_000)
    await profile.context.route(`${APP}/**`, (route) => route.fulfill({ contentType: 'text/html', body: 'the app' }))
    if (clock) await profile.context.clock.install()
    return { ...profile, page: await profile.open(url && new URL(url, k.url).href) }
  }

  /** Has a link to this page mailed to a new address. */
  async function mailedLink(name: string, email = newEmail()) {
    if (name === 'verify') await k.post('/auth/register', { email, password: PASSWORD })
    if (name === 'reset') await k.resetToken((await k.signUp({ email })).email)
    if (name === 'set-password') await k.app.enrolment.invite(email, OPERATOR)
    if (name === 'confirm-email') {
      const { accessToken: token } = await k.signIn(await k.signUp())
      await k.post('/account/email', { email, password: PASSWORD }, { token })
    }
    return { email, link: await lastLink(k, email) }
  }

  return { browser, k, visit, mailedLink }
}

/** Gives the page an authenticator. It would answer autofill unasked, so that is off. */
export async function addAuthenticator(page) {
  const context = page.context()
  await context.addInitScript(`if (globalThis.PublicKeyCredential && location.host && !sessionStorage.autofill)
    PublicKeyCredential.isConditionalMediationAvailable = async () => false`)
  const cdp = await context.newCDPSession(page)
  await cdp.send('WebAuthn.enable')
  const options = { protocol: 'ctap2', transport: 'internal', hasResidentKey: true, hasUserVerification: true }
  await cdp.send('WebAuthn.addVirtualAuthenticator', { options: { ...options, isUserVerified: true } })
}

/** Gives the page an authenticator that holds a passkey of the user's. */
export async function withPasskey(k, page, user) {
  await addAuthenticator(page)
  await page.goto(`${k.url}/ui/sign-in`)
  const { accessToken: token } = await k.signIn(user)
  const credential = await page.evaluate(async (json) => {
    const publicKey = PublicKeyCredential.parseCreationOptionsFromJSON(json)
    return (await navigator.credentials.create({ publicKey })).toJSON()
  }, (await k.post('/account/passkeys/options', { password: PASSWORD }, { token })).json())
  await k.post('/account/passkeys', { credential }, { token })
}
