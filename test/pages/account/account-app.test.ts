import { readFileSync } from 'node:fs'
import jsQR from 'jsqr'
import { TOTP, URI } from 'otpauth'
import { PNG } from 'pngjs'
import t from 'tap'
import { PASSWORD } from '../../support/app.ts'
import { needsChromium } from '../../support/browser.ts'
import { withTotp } from '../../support/factors.ts'
import { alertOn, heading, submit, unfold } from '../actions.ts'
import { button, comeBack, pauseClock, press, prove, sees, shownCodes, stage } from './scene.ts'

t.setTimeout(300_000)
const APP = 'https://app.example.test'

async function scan(page, colorScheme) {
  await page.emulateMedia({ colorScheme })
  await page.locator('.qr').scrollIntoViewIfNeeded()
  const { data, width, height } = PNG.sync.read(await page.screenshot({ caret: 'initial' }))
  return jsQR(new Uint8ClampedArray(data), width, height, { inversionAttempts: 'dontInvert' })?.data
}

const currentCode = async (page) =>
  new TOTP({ secret: (await page.locator('.secret').textContent()).replaceAll(' ', '') }).generate()

async function begin(page) {
  await press(page, 'Set up an app')
  await prove(page)
  return currentCode(page)
}

const stored = (page) => page.evaluate('JSON.stringify({ ...sessionStorage, ...localStorage })')

t.test('the authenticator app on the account page', needsChromium(), async (t) => {
  const { k, visit, leaveCodes } = await stage(t, { allowedOrigins: [APP] })

  await t.test('a person sets one up, replaces the recovery codes and removes it', async (t) => {
    const { page, user, errors } = await visit(t, { permissions: ['clipboard-read', 'clipboard-write'] })
    await press(page, 'Set up an app')
    await prove(page, { Password: 'not the one' })
    t.match(await alertOn(page), 'That password is wrong')
    await prove(page)
    await page.locator('.qr').waitFor()
    const uri = await scan(page, 'dark')
    t.equal(await scan(page, 'light'), uri)
    t.match(await page.locator(':focus').textContent(), /^Scan this/)
    const app = URI.parse(uri)
    t.equal((await page.locator('.secret').textContent()).replaceAll(' ', ''), app.secret.base32)
    await submit(page, 'Turn on', { 'Six-digit code': '12345' })
    t.match(await alertOn(page), 'does not look like a code')
    await submit(page, 'Turn on', { 'Six-digit code': app.generate() })

    const codes = await shownCodes(page)
    t.equal(codes.length, 10)
    await press(page, 'Copy')
    await sees(page, 'Copied.')
    t.equal(await page.evaluate('navigator.clipboard.readText()'), `${codes.join('\n')}\n`)
    const [download] = await Promise.all([page.waitForEvent('download'), press(page, 'Download')])
    t.match(readFileSync(await download.path(), 'utf8'), codes.join('\n'))
    await press(page, 'I have saved them')
    await sees(page, '10 recovery codes left')
    t.notMatch(await page.content(), codes[0])
    t.equal(await page.locator('.secret').count(), 0)

    await press(page, 'Replace recovery codes')
    await prove(page)
    t.equal(await alertOn(page), 'Enter a code too.')
    t.equal(await page.locator(':focus').getAttribute('name'), 'code')
    await prove(page, { Code: codes[0] })
    const [next] = await shownCodes(page)
    await page.locator('section:focus', { hasText: /^Save your/ }).waitFor()
    await press(page, 'I have saved them')
    await press(page, 'Remove app')
    await prove(page, { Code: codes[1] })
    t.match(await alertOn(page), 'That code is wrong')
    await prove(page, { Code: next })
    await sees(page, 'The authenticator app is removed')
    t.equal((await k.login(user)).statusCode, 200)
    t.same(errors, [])
  })

  await t.test('an older session is asked for a code before it moves or deletes the account', async (t) => {
    const { page, user } = await visit(t, { totp: true })
    async function giveCode(code) {
      await sees(page, 'Enter a code too')
      t.equal(await page.locator(':focus').getAttribute('name'), 'code')
      await page.keyboard.type(code)
      await page.keyboard.press('Enter')
    }
    await unfold(page, 'Change email address')
    await submit(page, 'Send the link', { 'New email address': 'moved@example.com', Password: PASSWORD })
    await giveCode(user.recoveryCodes[0])
    await sees(page, 'Look for a link at moved@example.com')
    t.ok(await k.lastToken('moved@example.com'))
    await unfold(page, 'Delete my account')
    await submit(page, 'Delete for good', { Password: PASSWORD })
    await giveCode(user.recoveryCodes[1])
    await heading(page, 'Account deleted')
    t.equal((await k.login(user)).statusCode, 401)
  })

  await t.test('a fresh sign-in with a code stands for one', async (t) => {
    const { page } = await visit(t, { user: await withTotp(k) })
    await sees(page, '9 recovery codes left')
    await press(page, 'Remove app')
    await prove(page)
    await sees(page, 'The authenticator app is removed')
  })

  await t.test('a double tap does not discard the codes, nor does a reload, until they are saved', async (t) => {
    const { page } = await visit(t, { viewport: { width: 412, height: 800 }, hasTouch: true, isMobile: true })
    await page.getByLabel('Six-digit code').fill(await begin(page))
    await pauseClock(page)
    await button(page, 'Turn on').tap()
    const codes = await shownCodes(page)
    // Wherever the layout puts the button, the second tap is made to land on it.
    await button(page, 'I have saved them').tap({ force: true })
    await page.clock.resume()
    await page.reload()
    t.same(await shownCodes(page), codes)
    await press(page, 'I have saved them')
    await sees(page, '10 recovery codes left')
    t.notMatch(await stored(page), codes[0])
    await page.reload()
    await sees(page, '10 recovery codes left')
  })

  await t.test('unsaved codes do not outlive the session', async (t) => {
    const { page } = await visit(t)
    await submit(page, 'Turn on', { 'Six-digit code': await begin(page) })
    const [code] = await shownCodes(page)
    t.match(await stored(page), code)
    await press(page, 'Sign out')
    await page.waitForURL('**/sign-in')
    t.notMatch(await stored(page), code)
  })

  await t.test('a QR code leaves the screen when it dies', async (t) => {
    const { page } = await visit(t)
    for (const [cause, kill] of Object.entries({
      'after fifteen minutes': () => page.clock.fastForward('15:01'),
      'when the server says so': async (code) => {
        await k.passTime(901)
        await submit(page, 'Turn on', { 'Six-digit code': code })
      },
      'after a change of password': async () => {
        await unfold(page, 'Change password')
        await submit(page, 'Save password', { 'Current password': PASSWORD, 'New password': 'a second long one' })
      },
    })) {
      await kill(await begin(page))
      await sees(page, 'That QR code no longer works')
      t.equal(await page.locator('.qr, .secret').count(), 0, cause)
    }
  })

  await t.test('a blocked app is not told to wait', async (t) => {
    const { page, user } = await visit(t, { totp: true })
    await k.query(`update keyturn.totp set failures = 100 where subject_id = '${user.id}'`)
    await press(page, 'Remove app')
    await prove(page, { Code: user.code() })
    t.match(await alertOn(page), 'waiting will not help')
  })

  await t.test('it warns when the codes run low, and names the way out when none is left', async (t) => {
    const { page, user } = await visit(t, { totp: true, before: (user) => leaveCodes(user, 4) })
    t.equal(await page.locator('.reminder').count(), 0)
    await leaveCodes(user, 3)
    await comeBack(page)
    t.match(await page.locator('.reminder').textContent(), '3 recovery codes left')
    await sees(page, 'Get new recovery codes now')
    await leaveCodes(user, 0)
    await press(page, 'Remove app')
    await prove(page)
    await sees(page, 'Ask whoever runs this service')
  })

  async function repair(t) {
    const user = await withTotp(k)
    await leaveCodes(user, 1)
    const scene = await visit(t, { user, path: `/ui/account?repair=1&return_to=${APP}/notes` })
    await scene.context.route(`${APP}/**`, (route) => route.fulfill({ body: 'the app' }))
    await sees(scene.page, 'That was your last recovery code')
    return scene
  }

  await t.test('the last recovery code leads to a new app, and then back to the application', async (t) => {
    const { page, user, errors } = await repair(t)
    await press(page, 'Set up a new app')
    await prove(page)
    await submit(page, 'Turn on', { 'Six-digit code': await currentCode(page) })
    const [code] = await shownCodes(page)
    await press(page, 'I have saved them')
    await page.waitForURL(`${APP}/notes`)
    t.equal((await user.answer(user.code())).statusCode, 401, 'the old app is out')
    t.equal((await user.answer(code)).statusCode, 200)
    t.same(errors, [])
  })

  await t.test('or to new codes, even across a reload', async (t) => {
    const { page, user } = await repair(t)
    await press(page, 'Get new recovery codes')
    await prove(page)
    const [code] = await shownCodes(page)
    await page.reload()
    await press(page, 'I have saved them')
    await page.waitForURL(`${APP}/notes`)
    t.equal((await user.answer(code)).statusCode, 200)
    await page.goto(`${k.url}/ui/account?repair=1`)
    await heading(page, 'Your account')
  })
})
