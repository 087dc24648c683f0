import t from 'tap'
import { newEmail, PASSWORD } from '../support/app.ts'
import { needsChromium } from '../support/browser.ts'
import { withTotp } from '../support/factors.ts'
import { setColumns } from '../support/people.ts'
import { heading, press, sendSignIn, shows, signInAt } from './actions.ts'
import { owing, passwordless, scanApp, unverified } from './demands.ts'
import { throughMishaps } from './mishaps.ts'
import { APP, addAuthenticator, LINK_PAGES, NEW_PASSWORD, stage, withPasskey } from './stage.ts'

t.setTimeout(300_000)

t.test('the entry pages’ forms, through mishaps', needsChromium(), async (t) => {
  const { k, visit, mailedLink } = await stage(t)
  const open = async (t, url) => (await visit(t, url, { clock: true })).page
  const reaches = (name) => (scene) => heading(scene.page, name)

  async function filled(page, name, fields = {}) {
    for (const [label, value] of Object.entries(fields)) await page.getByLabel(label, { exact: true }).fill(value)
    return { page, button: page.getByRole('button', { name, exact: true }) }
  }

  /** Signs the page's browser in to a new account. Returns a function that ends that session on the server. */
  async function signedIn(page) {
    const user = await k.signUp()
    await signInAt(page, k.url, user)
    return async () =>
      k.request('DELETE', '/account/sessions', undefined, { token: (await k.signIn(user)).accessToken })
  }

  const mailForm = (request, path, name, fields) => ({
    request,
    arrange: async (t) => filled(await open(t, path), name, { 'Email address': newEmail(), ...fields }),
    done: reaches('Check your email'),
    lost: ({ page }) => shows(page, 'We cannot tell whether your request went through'),
  })

  const codeForm = (recovery) => ({
    request: '**/auth/second-factor',
    async arrange(t) {
      const [user, page] = [await withTotp(k), await open(t, '/ui/sign-in')]
      await sendSignIn(page, user)
      if (recovery) await press(page, 'Use a recovery code')
      const fields = recovery ? { 'Recovery code': user.recoveryCodes[0] } : { 'Six-digit code': user.code(1) }
      return { ...(await filled(page, 'Verify', fields)), endSession: () => k.passTime(301) }
    },
    done: reaches('Your account'),
    ended: ({ page }) => shows(page, 'That sign-in has expired'),
  })

  const linkForm = (name, request) => ({
    request,
    async arrange(t) {
      const [button, field] = LINK_PAGES[name]
      const page = await open(t)
      const endSession = await signedIn(page)
      await page.goto((await mailedLink(name)).link)
      return { ...(await filled(page, button, { [field]: PASSWORD })), endSession }
    },
    done: reaches(LINK_PAGES[name][2]),
    // A link needs no session.
    ended: reaches(LINK_PAGES[name][2]),
  })

  const sessionForm = (name) => async (t) => {
    const page = await open(t)
    const endSession = await signedIn(page)
    await page.goto(`${k.url}/ui/sign-in?return_to=${APP}/`)
    await heading(page, 'You are signed in')
    return { ...(await filled(page, name)), endSession }
  }

  /** A form that follows the password. `prepare` gives the user, and `fields` what to fill in. */
  const demandForm = (path, name, prepare, fields = async (_page) => ({})) => ({
    request: `**/auth/${path}`,
    async arrange(t) {
      const page = await open(t)
      const user = await prepare(page)
      await page.goto(`${k.url}/ui/sign-in`)
      await sendSignIn(page, user)
      await page.getByRole('button', { name: 'Back to sign in' }).waitFor()
      const endSession = () => setColumns(k, user, { credentialVersion: 100 })
      return { ...(await filled(page, name, await fields(page))), endSession }
    },
    done: reaches('Your account'),
    ended: ({ page }) => shows(page, 'That sign-in has expired'),
  })
  const owingFactor = () => owing(k, { requireMultiFactor: true })
  const connection = ({ page }) => shows(page, 'Check your connection')

  const forms = {
    'demanded password': demandForm(
      'new-password',
      'Save password',
      () => owing(k, { requireNewPassword: true }),
      async () => ({ 'New password': NEW_PASSWORD }),
    ),
    'demanded app': {
      ...demandForm('setup/totp', 'Set up an app', owingFactor),
      done: ({ page }) => shows(page, 'Scan this'),
      lost: connection,
    },
    'demanded app’s code': {
      ...demandForm('setup/totp/confirm', 'Turn on', owingFactor, async (page) => ({
        'Six-digit code': (await scanApp(page))(),
      })),
      done: ({ page }) => shows(page, 'Save your recovery codes'),
      lost: ({ page }) => shows(page, 'did not reach this page'),
    },
    'demanded new passkey': demandForm('setup/passkey', 'Create a passkey', (page) =>
      addAuthenticator(page).then(owingFactor),
    ),
    'demanded passkey': demandForm('passkey', 'Sign in with a passkey', async (page) => {
      const user = await owing(k, {})
      await withPasskey(k, page, user)
      await setColumns(k, user, { requireMultiFactor: true })
      return user
    }),
    'demanded address': {
      ...demandForm('setup/verification-mail', 'Send the link', () => unverified(k)),
      done: ({ page }) => shows(page, 'Open the link in our mail'),
      lost: ({ page }) => shows(page, 'We cannot tell whether your request went through'),
    },
    'own address': {
      request: '**/account/email/confirm',
      async arrange(t) {
        const page = await open(t)
        await page.goto((await passwordless(k, page, newEmail())).link)
        return filled(page, 'Confirm address')
      },
      done: reaches('Address changed'),
    },
    'sign-in': {
      request: '**/auth/login',
      async arrange(t) {
        const { email } = await k.signUp()
        return filled(await open(t, '/ui/sign-in'), 'Sign in', {
          'Email address or username': email,
          Password: PASSWORD,
        })
      },
      done: reaches('Your account'),
    },
    code: codeForm(false),
    'recovery code': codeForm(true),
    passkey: {
      request: '**/auth/passkey',
      async arrange(t) {
        const page = await open(t)
        await withPasskey(k, page, await k.signUp())
        return filled(page, 'Sign in with a passkey')
      },
      done: reaches('Your account'),
    },
    continue: {
      request: '**/account',
      method: 'GET',
      arrange: sessionForm('Continue'),
      done: ({ page }) => page.waitForURL(`${APP}/`),
      lost: ({ page }) => shows(page, 'Check your connection'),
      ended: reaches('Sign in'),
    },
    'another account': {
      request: '**/auth/logout',
      arrange: sessionForm('Use another account'),
      done: reaches('Sign in'),
      ended: reaches('Sign in'),
    },
    'sign-up': mailForm('**/auth/register', '/ui/sign-up', 'Create account', { Password: PASSWORD }),
    forgot: mailForm('**/auth/request-password-reset', '/ui/forgot', 'Send the link', {}),
    'pasted code': {
      request: '**/auth/link',
      arrange: async (t) => filled(await open(t, '/ui/reset'), 'Continue', { Code: (await mailedLink('reset')).link }),
      done: reaches('Choose a new password'),
      lost: ({ page }) => shows(page, 'Check your connection'),
    },
    verify: linkForm('verify', '**/auth/verify-email'),
    reset: linkForm('reset', '**/auth/reset-password'),
    'set-password': linkForm('set-password', '**/auth/set-password'),
    'confirm-email': linkForm('confirm-email', '**/auth/confirm-email'),
  }
  for (const [name, form] of Object.entries(forms)) await throughMishaps(t, name, form)
})
