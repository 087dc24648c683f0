import t from 'tap'
import { asAdmin } from '../support/admin.ts'
import { newEmail, PASSWORD } from '../support/app.ts'
import { needsChromium } from '../support/browser.ts'
import { withTotp } from '../support/factors.ts'
import { newName, setColumns } from '../support/people.ts'
import { alertOn, follow, heading, lastLink, press, sendSignIn, shows, submit } from './actions.ts'
import { codesOn, owing, passwordless, scanApp, unverified } from './demands.ts'
import { inspector } from './look.ts'
import { APP, addAuthenticator, NEW_PASSWORD, stage, withPasskey } from './stage.ts'

t.setTimeout(300_000)

t.test('usernames, demands and accounts that lack an address or a password', needsChromium(), async (t) => {
  const { k, visit } = await stage(t)
  const START = `/ui/sign-in?return_to=${APP}/notes`
  const arrives = (page) => page.waitForURL(`${APP}/notes`)
  const turnOn = (page, code) => submit(page, 'Turn on', { 'Six-digit code': code() })
  const choose = (page, password) => submit(page, 'Save password', { 'New password': password })
  async function works(user, code) {
    const { challenge } = (await k.login(user)).json()
    return (await k.post('/auth/second-factor', { challenge, code })).statusCode === 200
  }

  await t.test('a new password, then an app, whose codes outlast a reload', async (t) => {
    const user = await owing(k, { requireNewPassword: true, requireMultiFactor: true })
    const { page, errors } = await visit(t, START)
    const inspect = inspector(t, page)
    await sendSignIn(page, { username: user.username.toUpperCase() })
    await heading(page, 'Choose a new password')
    await choose(page, PASSWORD)
    t.match(await alertOn(page), 'That is your current password')
    await inspect('demand-password')
    await choose(page, NEW_PASSWORD)
    await heading(page, 'Set up a second factor')
    await inspect('demand-factor')
    const code = await scanApp(page)
    await inspect('demand-app')
    await turnOn(page, code)
    const codes = await codesOn(page)
    await inspect('demand-codes')
    await page.reload()
    await press(page, 'Continue')
    t.same(await codesOn(page), codes)
    await press(page, 'I have saved them')
    await arrives(page)
    t.ok(await works({ ...user, password: NEW_PASSWORD }, codes[0]))
    await page.goto(`${k.url}/ui/sign-in`)
    await heading(page, 'Your account')
    t.notMatch(errors.join(), /TypeError|no message|Content Security/)
  })

  await t.test('codes that never arrived are replaced at the next sign-in', async (t) => {
    const user = await owing(k, { requireMultiFactor: true })
    const { page } = await visit(t, START)
    await sendSignIn(page, user)
    const code = await scanApp(page)
    await page.route('**/setup/totp/confirm', async (route) => {
      await k.post('/auth/setup/totp/confirm', { ...route.request().postDataJSON(), transport: 'body' })
      await route.abort()
    })
    await turnOn(page, code)
    await alertOn(page)
    await page.reload()
    await sendSignIn(page, user)
    await submit(page, 'Verify', { 'Six-digit code': code(1) })
    await shows(page, 'did not reach this page')
    await inspector(t, page)('demand-codes-lost')
    await submit(page, 'Get new recovery codes', { Password: PASSWORD })
    const [first] = await codesOn(page)
    await press(page, 'I have saved them')
    await arrives(page)
    t.ok(await works(user, first))
  })

  await t.test('codes are shown even if the browser drops the cookie', async (t) => {
    const user = await owing(k, { requireMultiFactor: true })
    const { page } = await visit(t, START)
    await sendSignIn(page, user)
    const code = await scanApp(page)
    await page.route('**/auth/refresh', (route) =>
      route.fulfill({ status: 401, json: { code: 'missing_refresh_token' } }),
    )
    await turnOn(page, code)
    t.ok(await works(user, (await codesOn(page))[0]))
    await press(page, 'I have saved them')
    t.match(await alertOn(page), 'did not keep the sign-in cookie')
  })

  await t.test('a code, then a new password', async (t) => {
    const user = await withTotp(k)
    await setColumns(k, user, { requireNewPassword: true })
    const { page } = await visit(t, START)
    await sendSignIn(page, user)
    await submit(page, 'Verify', { 'Six-digit code': user.code(1) })
    await choose(page, NEW_PASSWORD)
    await arrives(page)
  })

  for (const first of ['password', 'passkey']) {
    await t.test(`a passkey and a new password, beginning with the ${first}`, async (t) => {
      const user = await owing(k, {})
      const { page } = await visit(t)
      await withPasskey(k, page, user)
      await setColumns(k, user, { requireMultiFactor: true, requireNewPassword: true })
      await page.goto(k.url + START)
      if (first === 'password') {
        await sendSignIn(page, user)
        await heading(page, 'Use your passkey')
        await inspector(t, page)('demand-passkey')
      }
      await press(page, 'Sign in with a passkey')
      await choose(page, NEW_PASSWORD)
      await arrives(page)
    })
  }

  await t.test('the address is confirmed, then a passkey is made', async (t) => {
    const user = await unverified(k)
    const { page } = await visit(t)
    await addAuthenticator(page)
    await page.goto(k.url + START)
    await sendSignIn(page, user)
    await press(page, 'Send the link')
    await shows(page, 'Open the link in our mail')
    await inspector(t, page)('demand-address')
    await page.goto(await lastLink(k, user.email))
    await submit(page, 'Confirm address', { Password: PASSWORD })
    await follow(page, 'Sign in')
    await sendSignIn(page, user)
    await press(page, 'Create a passkey')
    await arrives(page)
  })

  await t.test('screens that do not load can be tried again', async (t) => {
    const { page } = await visit(t, START)
    await page.waitForLoadState('networkidle')
    await page.route('**/ui/assets/*', (route) => route.abort())
    await sendSignIn(page, await owing(k, { requireNewPassword: true }))
    await shows(page, 'Check your connection')
    await page.unroute('**/ui/assets/*')
    await press(page, 'Try again')
    await heading(page, 'Sign in')
  })

  await t.test('an operator’s link names the account by its username', async (t) => {
    const [admin, username] = [await asAdmin(k), newName('<b>Ada')]
    const { id } = await admin.post('/users/create', { username })
    const { page } = await visit(t, '/ui/forgot')
    await shows(page, 'No address on your account?')
    await inspector(t, page)('forgot-hint')
    await page.goto((await admin.post(`/users/${id}/link`)).link)
    await shows(page, `the account for ${username} is ready`)
    await choose(page, PASSWORD)
    await follow(page, 'Sign in')
    await submit(page, 'Sign in', { Password: PASSWORD })
    await heading(page, 'Your account')
  })

  await t.test('an account with no password signs in to confirm an address', async (t) => {
    const [{ page, context }, email] = [await visit(t), newEmail()]
    const { id, link } = await passwordless(k, page, email)
    await context.clearCookies()
    await page.goto(`${k.url}/ui/sign-in`)
    await sendSignIn(page, await k.signUp())
    await heading(page, 'Your account')
    await page.goto(link)
    await shows(page, 'Another account is signed in')
    await inspector(t, page)('own-address-other')
    await press(page, 'Use another account')
    await heading(page, 'Sign in')
    t.notMatch(page.url(), link.split('=').at(-1))
    await press(page, 'Sign in with a passkey')
    await heading(page, 'Confirm your new address')
    await page.getByRole('button', { name: 'Confirm address' }).waitFor()
    await inspector(t, page)('own-address')
    await press(page, 'Confirm address')
    await heading(page, 'Address changed')
    t.match(await k.app.accounts.findById(k.app.db.pool, id), { email, emailVerified: true })
  })
})
