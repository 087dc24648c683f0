import fc from 'fast-check'
import t from 'tap'
import { contrast, readableOn, textOn } from '../../plugins/messages/colour.ts'
import { settingsFromOptions } from '../../plugins/platform/settings.ts'
import { startApp } from '../support/app.ts'
import { launchBrowser, needsChromium, newProfile, serveApp } from '../support/browser.ts'
import { alertOn, linkIn, sendSignIn, signInAt } from './actions.ts'
import { faults } from './look.ts'

t.setTimeout(300_000)
const PAGES = ['sign-in', 'sign-up', 'forgot', 'verify', 'reset', 'set-password', 'confirm-email']

for (const [colorScheme, width, brandColor, pages] of [
  ['light', 1280, undefined, PAGES],
  ['dark', 320, undefined, PAGES],
  ['light', 320, '#ffe600', ['sign-in']],
  ['dark', 1280, '#101010', ['sign-in']],
]) {
  const name = `axe and the console find nothing: ${colorScheme}, ${width} px, ${brandColor ?? 'default colour'}`
  t.test(name, needsChromium(), async (t) => {
    const browser = await launchBrowser(t)
    const k = await serveApp(t, { brandColor })
    const { open, errors } = await newProfile(t, browser, { colorScheme, viewport: { width, height: 800 } })
    const page = await open()
    for (const name of pages) {
      await page.goto(`${k.url}/ui/${name}#token=unused`)
      for (const step of await page.locator('[data-step]').all()) {
        await step.evaluate((shown) => {
          for (const other of document.querySelectorAll('[data-step]')) other.hidden = other !== shown
        })
        t.same(await faults(page), [], `${name}, ${await step.getAttribute('data-step')}`)
      }
    }
    const user = await k.signUp()
    await page.goto(`${k.url}/ui/sign-in`)
    await sendSignIn(page, { ...user, password: 'wrong' })
    await alertOn(page)
    t.same(await faults(page), [], 'a failure')
    await k.signIn(user)
    await signInAt(page, k.url, user)
    for (const summary of await page.locator('summary').all()) await summary.click()
    t.same(await faults(page), [], 'account')
    t.same(errors, [])
  })
}

t.test('text is readable whatever the colour', async (t) => {
  const colours = fc.integer({ min: 0, max: 0xffffff }).map((value) => `#${value.toString(16).padStart(6, '0')}`)
  const readable = (colour, surface) =>
    contrast(colour, textOn(colour)) >= 4.5 && contrast(surface, readableOn(surface, colour)) >= 4.5
  t.equal(contrast('#767676', '#ffffff').toFixed(2), '4.54')
  t.doesNotThrow(() => fc.assert(fc.property(colours, colours, readable), { numRuns: 2000 }))
  t.throws(() => settingsFromOptions({ brandColor: 'red;}' }), /BRAND_COLOR must be a hex colour/)
  t.throws(() => settingsFromOptions({ logoUrl: 'javascript:1' }), /LOGO_URL must be a URL/)
})

t.test('pages and mail carry the name, logo and colour, and links can lead to an app’s own pages', async (t) => {
  const logoUrl = 'https://cdn.example.test/logo.png'
  const mailLinkBaseUrl = 'https://app.example.test/id/'
  const k = await startApp(t, { productName: '<b>Acme', brandColor: 'FE0', logoUrl, mailLinkBaseUrl })
  const [mail] = await k.mailTo((await k.signUp()).email)
  const page = await k.get('/ui/sign-in')
  for (const html of [mail.html, page.body]) {
    for (const part of ['&#60;b&#62;Acme', '#ffee00', logoUrl]) t.ok(html.includes(part), part)
    t.notMatch(html, '<b>')
  }
  t.match(linkIn(mail), /^https:\/\/app\.example\.test\/id\/verify#token=/)
  const policy = page.headers['content-security-policy']
  for (const rule of ['img-src https://cdn.example.test;', "form-action 'none'", "frame-ancestors 'none'"]) {
    t.match(policy, rule)
  }
  t.notMatch(policy, 'unsafe')
})

t.test('with registration off, nothing offers sign-up', async (t) => {
  const k = await startApp(t, { registrationEnabled: false })
  for (const name of ['sign-in', 'verify']) t.notMatch((await k.get(`/ui/${name}`)).body, 'sign-up')
  const closed = await k.get('/ui/sign-up')
  t.equal(closed.statusCode, 404)
  t.notMatch(closed.body, '<form')
})

t.test('a bundle is sent again only when it has changed', async (t) => {
  const k = await startApp(t)
  const { etag } = (await k.get('/ui/pages.js')).headers
  t.equal((await k.get('/ui/pages.js', { headers: { 'if-none-match': etag } })).statusCode, 304)
  t.equal((await k.get('/ui/pages.css', { headers: { 'if-none-match': etag } })).statusCode, 200)
})
