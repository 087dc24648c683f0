import { readFileSync } from 'node:fs'
import jsQR from 'jsqr'
import { URI } from 'otpauth'
import { PNG } from 'pngjs'
import t from 'tap'
import { PASSWORD } from '../support/app.ts'
import { launchBrowser, needsChromium, newProfile, serveApp } from '../support/browser.ts'
import { withTotp } from '../support/factors.ts'
import { alertOn, heading, sendSignIn, signInAt, statusOf, submit } from './actions.ts'
import { inspector } from './look.ts'

t.setTimeout(300_000)

async function scan(page, colorScheme) {
  await page.emulateMedia({ colorScheme })
  await page.locator('.qr').scrollIntoViewIfNeeded()
  const { data, width, height } = PNG.sync.read(await page.screenshot({ caret: 'initial' }))
  return jsQR(new Uint8ClampedArray(data), width, height, { inversionAttempts: 'dontInvert' })?.data
}

async function shownCodes(page) {
  await page.getByRole('heading', { name: 'Save your recovery codes' }).waitFor()
  return page.locator('.codes li').allTextContents()
}

t.test('an authenticator app, on the pages', needsChromium(), async (t) => {
  const browser = await launchBrowser(t)
  const k = await serveApp(t)

  await t.test('an older session is asked for a code before it moves or deletes the account', async (t) => {
    const owner = await k.signUp()
    const page = await (await newProfile(t, browser)).open()
    await signInAt(page, k.url, owner)
    const [first, second] = (await withTotp(k, owner)).recoveryCodes
    async function run(form, fields, code) {
      await page.locator(`details:has(${form}) summary`).click()
      for (const [name, text] of Object.entries(fields)) await page.locator(`${form} [name=${name}]`).fill(text)
      await page.locator(`${form} [type=submit]`).click()
      await page.getByText('Enter a code too').waitFor()
      await page.locator('#proof-code').fill(code)
      await page.locator('#proof [type=submit]').click()
    }
    await run('#change-email', { email: 'moved@example.com', password: PASSWORD }, first)
    await page.getByText('We wrote to moved@example.com').waitFor()
    t.ok(await k.lastToken('moved@example.com'))
    await run('#delete-account', { password: PASSWORD }, second)
    await page.getByRole('heading', { name: 'Account deleted' }).waitFor()
    t.equal((await k.login(owner)).statusCode, 401)
  })

  await t.test('a person sets one up, replaces the recovery codes and removes it', async (t) => {
    const user = await k.signUp()
    const { open, errors } = await newProfile(t, browser, { permissions: ['clipboard-read', 'clipboard-write'] })
    const page = await open()
    const inspect = inspector(t, page)
    await signInAt(page, k.url, user)
    await submit(page, 'Set up an app')
    await submit(page, 'Continue', { Password: 'not the one' })
    t.match(await alertOn(page), 'That password is wrong')
    await submit(page, 'Continue', { Password: PASSWORD })
    await page.locator('.qr').waitFor()
    const uri = await scan(page, 'dark')
    t.equal(await scan(page, 'light'), uri)
    const app = URI.parse(uri)
    t.equal((await page.locator('.secret').textContent()).replaceAll(' ', ''), app.secret.base32)
    await inspect('scan')
    await submit(page, 'Turn on', { 'Six-digit code': '12345' })
    t.match(await alertOn(page), 'That code is wrong')
    await submit(page, 'Turn on', { 'Six-digit code': app.generate() })

    const codes = await shownCodes(page)
    t.equal(codes.length, 10)
    await submit(page, 'Copy')
    await statusOf(page, 'totp-codes')
    t.equal(await page.evaluate('navigator.clipboard.readText()'), `${codes.join('\n')}\n`)
    const [download] = await Promise.all([page.waitForEvent('download'), submit(page, 'Download')])
    t.match(readFileSync(await download.path(), 'utf8'), codes.join('\n'))
    await inspect('recovery-codes')
    await submit(page, 'I have saved them')
    await page.getByText('10 recovery codes left').waitFor()
    t.notMatch(await page.content(), codes[0])
    t.equal(await page.locator('.secret').textContent(), '')
    await inspect('app-on')

    await submit(page, 'Replace recovery codes')
    await submit(page, 'Replace codes', { Password: PASSWORD })
    t.equal(await alertOn(page), 'Enter a code too.')
    await inspect('proof-code')
    await submit(page, 'Replace codes', { Code: codes[0] })
    const [next] = await shownCodes(page)
    await submit(page, 'I have saved them')
    await submit(page, 'Remove app')
    await submit(page, 'Remove', { Password: PASSWORD, Code: codes[1] })
    t.match(await alertOn(page), 'That code is wrong')
    await submit(page, 'Remove', { Code: next })
    t.match(await statusOf(page, 'totp-off'), 'is removed')
    t.equal((await k.login(user)).statusCode, 200)
    t.same(errors, [])
  })

  await t.test('signing in takes a code or a recovery code, and starts over when it has expired', async (t) => {
    const user = await withTotp(k)
    const { open, errors } = await newProfile(t, browser)
    const page = await open(`${k.url}/ui/sign-in`)
    const inspect = inspector(t, page)
    await sendSignIn(page, user)
    await heading(page, 'Enter your code')
    t.equal(await page.locator(':focus').getAttribute('autocomplete'), 'one-time-code')
    await submit(page, 'Verify', { 'Six-digit code': user.wrong() })
    t.match(await alertOn(page), 'That code is wrong')
    await inspect('code')
    await k.passTime(301)
    await submit(page, 'Verify', { 'Six-digit code': user.code() })
    await heading(page, 'Sign in')
    t.match(await alertOn(page), 'Enter your password again')
    await sendSignIn(page, user)
    await submit(page, 'Verify', { 'Six-digit code': user.code() })
    await heading(page, 'Your account')

    await submit(page, 'Sign out')
    await sendSignIn(page, user)
    await page.getByRole('button', { name: 'Use a recovery code' }).click()
    await inspect('recovery')
    await submit(page, 'Verify', { 'Recovery code': user.recoveryCodes[0] })
    await page.getByText('9 recovery codes left').waitFor()
    await submit(page, 'Remove app')
    await submit(page, 'Remove', { Password: PASSWORD })
    t.match(await statusOf(page, 'totp-off'), 'is removed', 'the fresh sign-in stands for a code')
    t.same(errors, [])
  })
})
