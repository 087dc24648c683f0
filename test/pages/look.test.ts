import t from 'tap'
import { newEmail, PASSWORD } from '../support/app.ts'
import { needsChromium } from '../support/browser.ts'
import { withTotp } from '../support/factors.ts'
import { alertOn, heading, press } from './actions.ts'
import { faults } from './look.ts'
import { APP, NEW_PASSWORD, stage } from './stage.ts'

t.setTimeout(300_000)

// With SCREENSHOT_DIR set, this keeps a picture of every screen.
for (const [locale, colorScheme, width, brandColor] of [
  ['de', 'dark', 360, undefined],
  ['zh-CN', 'light', 320, '#ffe600'],
]) {
  t.test(`axe and the console find nothing: ${locale}, ${colorScheme}, ${width} px`, needsChromium(), async (t) => {
    const { k, visit, mailedLink } = await stage(t, { brandColor })
    const { page, errors } = await visit(t, undefined, { locale, colorScheme, viewport: { width, height: 640 } })
    const words = await k.app.messages.translator(locale)
    let count = 0
    async function inspect(id, selector = '[data-hydrated]') {
      await heading(page, words(id))
      await page.locator(selector).first().waitFor()
      t.same(await faults(page), [], id)
      const path = `${process.env.SCREENSHOT_DIR}/${locale}-${String(++count).padStart(2, '0')}.png`
      if (process.env.SCREENSHOT_DIR) await page.screenshot({ path, fullPage: true, caret: 'initial' })
    }
    async function send(fields) {
      for (const [name, value] of Object.entries(fields)) await page.locator(`[name=${name}]`).fill(value)
      await page.locator('[type=submit]').first().click()
    }
    const go = (path) => page.goto(new URL(path, `${k.url}/ui/`).href)

    await go('nowhere')
    await inspect('entry.notFound.heading')
    await go('forgot')
    await inspect('entry.forgot.heading')
    await go('sign-up')
    await inspect('entry.signUp.heading')
    await send({ email: newEmail(), password: PASSWORD })
    await inspect('entry.mail.heading')
    await go('reset')
    await inspect('entry.link.paste.heading')
    await go('verify#token=unknown')
    await inspect('entry.link.expired')
    let link
    for (const name of ['verify', 'confirm-email', 'set-password', 'reset']) {
      link = (await mailedLink(name)).link
      await go(link)
      await inspect(`entry.link.${name.replace(/-./, (dash) => dash[1].toUpperCase())}.heading`, 'form')
    }
    await send({ password: NEW_PASSWORD })
    await inspect('entry.link.reset.done')
    await go('forgot')
    await go(link)
    await inspect('entry.link.used')

    const user = await withTotp(k)
    await go(`sign-in?return_to=${APP}/`)
    for (let tries = 0; tries < 3; tries++) {
      await send({ email: user.email, password: 'wrong' })
      await alertOn(page)
    }
    await inspect('common.signIn', '.advice a')
    await send({ password: PASSWORD })
    await inspect('entry.signIn.code.heading')
    await press(page, words('entry.signIn.code.other'))
    await inspect('entry.signIn.recovery.heading')
    await send({ code: user.recoveryCodes[0] })
    await page.waitForURL(`${APP}/`)
    await go(`sign-in?return_to=${APP}/`)
    await inspect('entry.signIn.signedIn')
    await go('sign-in#email=dee@example.com')
    await inspect('entry.signIn.otherAccountHeading')
    t.same(errors, [])
  })
}
