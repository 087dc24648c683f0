import { TOTP } from 'otpauth'
import t from 'tap'
import { PASSWORD } from '../../support/app.ts'
import { needsChromium } from '../../support/browser.ts'
import { addPasskey, withTotp } from '../../support/factors.ts'
import { give, setColumns, userWithoutAddress } from '../../support/people.ts'
import { faults } from '../look.ts'
import { press, stage } from './scene.ts'

t.setTimeout(300_000)

t.test('axe finds nothing in any state, and none is too wide', needsChromium(), async (t) => {
  const { k, visit, unverify, suspend, leaveCodes } = await stage(t)

  for (const [locale, colorScheme, width] of [
    ['de', 'dark', 360],
    ['zh-CN', 'dark', 360],
    ['en', 'light', 1000],
  ]) {
    await t.test(`${locale}, ${colorScheme}, ${width} px`, async (t) => {
      const words = k.app.messages.catalogue(locale, ['account'])
      const look = { locale, colorScheme, viewport: { width, height: 800 } }
      let page
      let errors
      const click = (id) => press(page, words[`account.${id}`])

      /** With SCREENSHOT_DIR set, it keeps a picture. */
      async function inspect(state, selector) {
        await page.locator(selector).first().waitFor()
        t.same([...(await faults(page)), ...errors], [], state)
        const folder = process.env.SCREENSHOT_DIR
        const fullPage = selector === '.account'
        if (!fullPage) await page.locator(selector).first().scrollIntoViewIfNeeded()
        if (folder) await page.screenshot({ path: `${folder}/${locale}-${state}.png`, fullPage, caret: 'initial' })
      }
      async function prove() {
        await page.locator('dialog [name=password]').fill(PASSWORD)
        await page.keyboard.press('Enter')
      }

      async function troubled(user, token) {
        const { recoveryCodes } = await withTotp(k, user).then(async (user) => leaveCodes(user, 4).then(() => user))
        await addPasskey(k, token, { password: PASSWORD, code: recoveryCodes[0] })
        await suspend(user)
        await addPasskey(k, token, { password: PASSWORD, code: recoveryCodes[1] })
        await k.post(
          '/account/email',
          { email: 'ada@bücher.example', password: PASSWORD, code: recoveryCodes[2] },
          { token },
        )
        await k.request('DELETE', '/account/sessions', undefined, { token })
        await k.post('/auth/second-factor', {
          challenge: (await k.login(user)).json().challenge,
          code: recoveryCodes[3],
        })
        await k.request('PATCH', '/account', { locale: 'fr' }, { token })
        await unverify(user)
        const attributes = { department: '研发', 'cost-centre-of-the-employee': { code: 'x'.repeat(80) } }
        await setColumns(k, user, { name: 'Ada Lovelace', givenName: 'Ada', username: `ada-${locale}`, attributes })
        const groups = Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`/acme/研发/team-${n}`, []]))
        await give(k, user.id, { roles: ['editor', 'r'.repeat(100)], groups })
      }
      ;({ page, errors } = await visit(t, { ...look, before: troubled, path: `/ui/account?ui_locales=${locale}` }))
      for (const summary of await page.locator('summary').all()) await summary.click()
      await inspect('everything', '.account')
      await click('codes.replace')
      await prove()
      await inspect('proof-code', 'dialog [role=alert]:not(:empty)')
      await page.keyboard.press('Escape')
      await page.locator('#passkeys li:not(.suspended) button').first().click()
      await inspect('rename', 'dialog')

      ;({ page, errors } = await visit(t, { ...look, user: await userWithoutAddress(k), passkeyOnly: true }))
      for (const summary of await page.locator('summary').all()) await summary.click()
      await inspect('passkey-only', '.account')
      await page.locator('#passkeys li button').last().click()
      await page.locator('dialog [type=submit]').click()
      await inspect('last-way-in', 'dialog [role=alert]:not(:empty)')
      // The remaining states have short texts, for which the widest language and the two colour schemes are enough.
      if (locale === 'zh-CN') return

      const plain = await visit(t, look)
      ;({ page, errors } = plain)
      await click('passkeys.add')
      await inspect('add-passkey', 'dialog')
      await page.keyboard.press('Escape')
      await addPasskey(k, plain.token)
      await click('app.set_up')
      await prove()
      await inspect('proof-passkey', '.way-out')
      await suspend(plain.user)
      await page.reload()
      await click('app.set_up')
      await prove()
      await inspect('scan', '.qr')
      await plain.endSession()
      await page.locator('#totp-confirm input').fill('123456')
      await page.keyboard.press('Enter')
      await inspect('ended', '.step')

      const user = await withTotp(k)
      await leaveCodes(user, 1)
      ;({ page, errors } = await visit(t, { ...look, user, path: '/ui/account?repair=1' }))
      await inspect('repair', '.repair')
      await click('repair.new_app')
      await prove()
      await inspect('repair-scan', '.qr')
      const secret = (await page.locator('.secret').textContent()).replaceAll(' ', '')
      await page.locator('#totp-confirm input').fill(new TOTP({ secret }).generate())
      await page.keyboard.press('Enter')
      await inspect('repair-codes', '.codes')
      await page.goto(`${k.url}/ui/account`)
      await inspect('codes', '.codes')
      await page.route('**/factors', (route) => route.abort())
      await page.reload()
      await inspect('failed', '#retry')

      ;({ page, errors } = await visit(t, look))
      await click('app.set_up')
      await prove()
      await page.locator('.qr').waitFor()
      await page.clock.fastForward('16:00')
      await inspect('expired', '#authenticator [role=alert]:not(:empty)')
      await page.locator('#deletion summary').click()
      await page.locator('#deletion [name=password]').fill(PASSWORD)
      await page.keyboard.press('Enter')
      await inspect('deleted', '.step')
    })
  }
})
