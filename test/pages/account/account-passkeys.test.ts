import t from 'tap'
import { PASSWORD } from '../../support/app.ts'
import { needsChromium } from '../../support/browser.ts'
import { addPasskey, withTotp } from '../../support/factors.ts'
import { alertOn, heading, signInAt, submit } from '../actions.ts'
import { button, fillProof, press, prove, sees, stage } from './scene.ts'

t.setTimeout(300_000)

t.test('passkeys on the account page', needsChromium(), async (t) => {
  const { k, visit } = await stage(t)

  /** Someone who signed in with the password, and has just added a passkey. */
  async function owner(t, { name = 'Laptop', totp } = {}) {
    const scene = await visit(t, { keys: true, totp })
    await press(scene.page, 'Add a passkey')
    await prove(scene.page, { 'Name (optional)': name, ...(totp && { Code: scene.user.recoveryCodes[0] }) })
    await sees(scene.page, 'The passkey is added')
    return scene
  }

  await t.test('a hostile name shows as text, and a change carries on after signing in with the passkey', async (t) => {
    const markup = '<img src=x onerror=alert(1)>'
    const { page, errors } = await owner(t, { name: markup })
    t.equal(await page.locator('#passkeys li strong').textContent(), markup)
    await press(page, `Remove ${markup}`)
    t.equal(await page.locator('dialog h2').textContent(), `Remove “${markup}”`)
    t.equal(await page.locator('img').count(), 0)
    await page.keyboard.press('Escape')
    await press(page, `Rename ${markup}`)
    await submit(page, 'Save name', { Name: '  ' })
    t.equal(await alertOn(page), 'Enter a name.')
    await submit(page, 'Save name', { Name: 'Phone' })
    await button(page, 'Rename Phone').waitFor()

    await press(page, 'Set up an app')
    await prove(page)
    t.match(await alertOn(page), 'sign in with a passkey')
    await press(page, 'Continue with a passkey')
    await page.locator('.qr').waitFor()
    await page.clock.runFor(2000)
    t.ok(await page.locator('.qr').isVisible(), 'the new session does not void its own set-up')
    t.equal(await page.locator('#sessions li').count(), 1, 'the replaced session does not linger')
    await page.locator('#passkeys').getByText('Last used').waitFor()

    await press(page, 'Add a passkey')
    await prove(page)
    t.match(await alertOn(page), 'already has a passkey')
    await page.keyboard.press('Escape')
    await press(page, 'Remove Phone')
    await prove(page)
    await heading(page, 'Passkey removed')
    t.same(errors, [])
  })

  await t.test('another account’s passkey is refused as proof, and switches nothing', async (t) => {
    const [ada, dee] = [await owner(t), await owner(t)]
    const [credential] = (await dee.keyring('getCredentials')).credentials
    await ada.keyring('clearCredentials')
    await ada.keyring('addCredential', { credential })
    await press(ada.page, 'Set up an app')
    await prove(ada.page)
    t.match(await alertOn(ada.page), 'sign in with a passkey')
    await press(ada.page, 'Continue with a passkey')
    await sees(ada.page, 'belongs to another account')
    await ada.page.reload()
    t.equal(await ada.page.locator('#email strong').textContent(), ada.user.email)
    t.equal((await dee.read('/sessions')).sessions.length, 1)
  })

  await t.test('a wrong code left in the dialog does not defeat a good passkey', async (t) => {
    const { page, user } = await owner(t, { totp: true })
    await press(page, 'Remove app')
    await prove(page, { Code: user.wrong() })
    t.match(await alertOn(page), 'That code is wrong')
    await press(page, 'Continue with a passkey')
    await sees(page, 'The authenticator app is removed')
  })

  await t.test('a cancelled prompt leaves the code good for another try', async (t) => {
    const { page, user, read } = await visit(t, { keys: true, totp: true })
    await page.evaluate(`navigator.credentials.create = async () => {
      delete navigator.credentials.create
      throw new DOMException('', 'NotAllowedError')
    }; 0`)
    await press(page, 'Add a passkey')
    const create = await fillProof(page, { Code: user.recoveryCodes[0] })
    await create.click()
    t.match(await alertOn(page), 'No passkey was used')
    t.equal((await read('/factors')).recoveryCodesLeft, 10)
    await create.click()
    await sees(page, 'The passkey is added')
    await sees(page, '9 recovery codes left')
  })

  await t.test('with the only passkey lost, the dialog names the way out, and it works', async (t) => {
    const { page, user, keyring } = await owner(t)
    await keyring('clearCredentials')
    await press(page, 'Remove Laptop')
    await prove(page)
    await sees(page, 'Lost your passkey?')
    await page.getByRole('link', { name: 'Reset your password' }).click()
    await page.waitForURL('**/ui/forgot')
    const password = 'a second long passphrase'
    await k.post('/auth/reset-password', { token: await k.resetToken(user.email), password })
    const { page: after } = await visit(t, { user: { ...user, password } })
    t.match(await after.locator('.reminder').textContent(), 'A passkey is suspended')
    await press(after, 'Remove Laptop')
    await prove(after, { Password: password })
    await sees(after, 'The passkey is removed')
    await after.locator('#passkeys:focus').waitFor()
    t.equal(await after.locator('.reminder').count(), 0)
  })

  await t.test('a reset suspends it until it is confirmed', async (t) => {
    const { page, user, errors } = await owner(t)
    const password = 'a second long passphrase'
    await k.post('/auth/reset-password', { token: await k.resetToken(user.email), password })
    await signInAt(page, k.url, { ...user, password })
    await press(page, 'Confirm Laptop')
    await prove(page, { Password: password })
    await sees(page, 'The passkey works again')
    await press(page, 'Sign out')
    await press(page, 'Sign in with a passkey')
    await heading(page, 'Your account')
    t.same(errors, [])
  })

  await t.test('one that was removed elsewhere says so, and leaves the list', async (t) => {
    const user = await withTotp(k)
    const { page, token, prepared } = await visit(t, { user, before: (_user, token) => addPasskey(k, token) })
    await press(page, /^Rename/)
    await k.post(`/account/passkeys/${prepared.id}/remove`, { password: PASSWORD }, { token })
    await submit(page, 'Save name', { Name: 'Phone' })
    t.match(await alertOn(page), 'removed already')
    t.equal(await page.locator('#passkeys li').count(), 0)
  })

  await t.test('a browser without passkeys is offered none', async (t) => {
    const { page, context } = await visit(t, { before: (_user, token) => addPasskey(k, token) })
    await context.addInitScript('delete globalThis.PublicKeyCredential?.parseRequestOptionsFromJSON')
    await page.reload()
    await sees(page, 'This browser cannot add passkeys')
    await press(page, 'Set up an app')
    await prove(page)
    t.match(await alertOn(page), 'Use a browser that has it')
    await sees(page, 'Lost your passkey?')
  })
})
