import { TOTP } from 'otpauth'
import t from 'tap'
import { newEmail, PASSWORD } from '../../support/app.ts'
import { needsChromium } from '../../support/browser.ts'
import { addPasskey, withTotp } from '../../support/factors.ts'
import { userWithoutAddress } from '../../support/people.ts'
import { heading, unfold } from '../actions.ts'
import { throughMishaps } from '../mishaps.ts'
import { button, fillProof, press, prove, sees, stage } from './scene.ts'

t.setTimeout(600_000)

t.test('every form of the account page, through every mishap', needsChromium(), async (t) => {
  const { k, visit, unverify, suspend, leaveCodes } = await stage(t)
  const withPasskey = (_user, token) => addPasskey(k, token)
  const withPhone = (user) => k.signIn(user, { headers: { 'user-agent': 'Phone' } })
  const says = (text) => (scene) => sees(scene.page, text)

  const inDialog =
    (opener) =>
    async ({ page, user }) => {
      await press(page, opener)
      return fillProof(page, user.recoveryCodes ? { Code: user.recoveryCodes[0] } : {})
    }
  const folded =
    (summary, id, fields) =>
    async ({ page }) => {
      await unfold(page, summary)
      for (const [name, value] of Object.entries(fields)) await page.locator(`#${id} [name=${name}]`).fill(value)
      return page.locator(`#${id} [type=submit]`)
    }
  const plain = (name) => (scene) => button(scene.page, name)

  const FORMS = {
    'editing the names': {
      request: `${k.url}/account`,
      method: 'PATCH',
      fill: folded('Add your name', 'change-names', { name: ' Zoe\u0308 Li ', familyName: 'Li' }),
      done: says('Your profile is saved'),
    },
    'adding an address': {
      request: '**/account/email',
      options: async () => ({ user: await userWithoutAddress(k) }),
      fill: (scene) => folded('Add an email', 'change-email', { email: newEmail(), password: PASSWORD })(scene),
      done: says('Look for a link at'),
    },
    'setting a first password': {
      request: '**/account/password',
      options: { passkeyOnly: true },
      fill: folded('Set a password', 'change-password', { newPassword: 'a second long one' }),
      done: says('Your password is set'),
    },
    'asking for a confirmation link': {
      request: '**/account/verification-mail',
      options: { before: unverify },
      fill: plain('Send a confirmation link'),
      done: says('A link is on its way'),
      lost: says('may or may not be on its way'),
    },
    'changing the address': {
      request: '**/account/email',
      fill: (scene) => folded('Change email', 'change-email', { email: newEmail(), password: PASSWORD })(scene),
      done: says('Look for a link at'),
    },
    'cancelling that': {
      request: '**/account/email',
      method: 'DELETE',
      options: {
        before: (_user, token) => k.post('/account/email', { email: newEmail(), password: PASSWORD }, { token }),
      },
      fill: plain('Cancel the change'),
      done: says('No change of address is pending'),
    },
    'changing the language of mail': {
      request: `${k.url}/account`,
      method: 'PATCH',
      options: {
        path: '/ui/account?ui_locales=en',
        before: (_user, token) => k.request('PATCH', '/account', { locale: 'de' }, { token }),
      },
      fill: plain('Switch to English'),
      done: says('Your language is saved'),
    },
    'changing the password': {
      request: '**/account/password',
      fill: folded('Change password', 'change-password', {
        currentPassword: PASSWORD,
        newPassword: 'a second long one',
      }),
      done: says('Your password is changed'),
    },
    'beginning to set up an app': {
      request: '**/account/totp',
      fill: inDialog('Set up an app'),
      done: says('Scan this with your app'),
      async lost({ page }) {
        await sees(page, 'Check your connection')
        await prove(page)
        await sees(page, 'Scan this with your app')
      },
    },
    'turning the app on': {
      request: '**/account/totp/confirm',
      async fill({ page }) {
        await press(page, 'Set up an app')
        await prove(page)
        const secret = (await page.locator('.secret').textContent()).replaceAll(' ', '')
        await page.getByLabel('Six-digit code').fill(new TOTP({ secret }).generate())
        return button(page, 'Turn on')
      },
      done: says('Save your recovery codes'),
      lost: says('The app is on, but its recovery codes did not reach'),
    },
    'replacing ten codes': {
      request: '**/account/recovery-codes',
      options: { totp: true },
      fill: inDialog('Replace recovery codes'),
      done: says('Save your recovery codes'),
      lost: says('your old ones may no longer work'),
      closesOnTimeout: true,
    },
    'replacing nine codes': {
      request: '**/account/recovery-codes',
      options: { totp: true, before: (user) => leaveCodes(user, 9) },
      fill: inDialog('Replace recovery codes'),
      done: says('Save your recovery codes'),
      lost: says('Your old codes no longer work'),
    },
    'removing the app': {
      request: '**/account/totp/remove',
      options: { totp: true },
      fill: inDialog('Remove app'),
      done: says('The authenticator app is removed'),
    },
    'replacing the app in a repair': {
      request: '**/account/totp/remove',
      async options() {
        const user = await withTotp(k)
        await leaveCodes(user, 1)
        return { user, path: '/ui/account?repair=1' }
      },
      fill: ({ page }) => press(page, 'Set up a new app').then(() => fillProof(page)),
      done: says('Scan this with your app'),
      lost: (scene) => button(scene.page, 'Set up an app').waitFor(),
    },
    'adding a passkey': {
      request: '**/account/passkeys',
      options: { keys: true },
      fill: inDialog('Add a passkey'),
      done: says('The passkey is added'),
    },
    'renaming a passkey': {
      request: '**/account/passkeys/*',
      method: 'PATCH',
      options: { before: withPasskey },
      async fill({ page }) {
        await press(page, /^Rename/)
        await page.getByLabel('Name', { exact: true }).fill('Phone')
        return button(page, 'Save name')
      },
      done: says('The passkey is renamed'),
    },
    'confirming a passkey': {
      request: '**/account/passkeys/*/confirm',
      options: { before: (user, token) => withPasskey(user, token).then(() => suspend(user)) },
      fill: inDialog(/^Confirm/),
      done: says('The passkey works again'),
    },
    'removing a passkey': {
      request: '**/account/passkeys/*/remove',
      options: { before: (user, token) => withPasskey(user, token).then(() => suspend(user)) },
      fill: inDialog(/^Remove/),
      done: says('The passkey is removed'),
    },
    'signing out a device': {
      request: '**/account/sessions/*',
      method: 'DELETE',
      options: { before: withPhone },
      fill: plain(/^Sign out Phone/),
      done: says('That device is signed out'),
    },
    'signing out the other devices': {
      request: '**/account/sessions',
      method: 'DELETE',
      options: { before: withPhone },
      fill: plain('Sign out all other devices'),
      done: says('Your other devices are signed out'),
    },
    'signing out': {
      request: '**/auth/logout',
      fill: plain('Sign out'),
      done: ({ page }) => page.waitForURL('**/ui/sign-in'),
      ended: ({ page }) => page.waitForURL('**/ui/sign-in'),
    },
    'deleting the account': {
      request: '**/account/delete',
      fill: folded('Delete my account', 'delete-account', { password: PASSWORD }),
      done: ({ page }) => heading(page, 'Account deleted'),
    },
  }

  // Each form has users and browser profiles of its own, and spends much of its time waiting.
  t.jobs = 3
  for (const [name, { options, fill, closesOnTimeout, ...form }] of Object.entries(FORMS)) {
    async function arrange(t) {
      const scene = await visit(t, typeof options === 'function' ? await options() : options)
      const submitter = await fill(scene)
      // The driver stops if Cancel has taken the form away. Bringing it back takes dialogs through the rest too.
      async function isVisible() {
        if (!(await submitter.isVisible())) await fill(scene)
        return true
      }
      return { ...scene, button: closesOnTimeout ? submitter : Object.assign(Object.create(submitter), { isVisible }) }
    }
    t.test(name, (t) => throughMishaps(t, name, { arrange, ended: says('That change was not made'), ...form }))
  }
})
