import t from 'tap'
import { newEmail, PASSWORD } from '../support/app.ts'
import { needsChromium } from '../support/browser.ts'
import { withTotp } from '../support/factors.ts'
import { heading, press, sendSignIn, shows, signInAt } from './actions.ts'
import { throughMishaps } from './mishaps.ts'
import { APP, LINK_PAGES, stage, withPasskey } from './stage.ts'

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

  const forms = {
    'sign-in': {
      request: '**/auth/login',
      async arrange(t) {
        const { email } = await k.signUp()
        return filled(await open(t, '/ui/sign-in'), 'Sign in', { 'Email address': email, Password: PASSWORD })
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
