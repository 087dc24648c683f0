import { join } from 'node:path'
import t from 'tap'
import { startRig } from '../../client/rig.ts'
import { answers } from '../../deploy/programs.ts'
import { newEmail, PASSWORD, tempDir } from '../../support/app.ts'
import { daemon, eventually } from '../../support/process.ts'
import { freePort, needs } from '../../support/programs.ts'
import { launchFirefox } from './firefox.ts'

t.setTimeout(300_000)
const [AUTH, APP] = ['auth.shop.test', 'app.shop.test']

async function startMailpit(t) {
  const [smtp, inbox] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`]
  const command = ['mailpit', '--disable-version-check', '--smtp-disable-rdns', '-s', smtp, '-l', inbox]
  await daemon(t, [...command, '-d', join(tempDir(t), 'mail.db')], answers(`http://${inbox}/readyz`))
  const api = async (path) => (await fetch(`http://${inbox}/api/v1/${path}`)).json()
  return {
    smtpUrl: `smtp://${smtp}`,
    /** Waits for a mail to this address with a link to this page, and gives the link. */
    linkTo: (email, page) =>
      eventually(async () => {
        for (const { ID } of (await api(`search?query=to:${email}`)).messages) {
          const link = /\S+#token=\S+/.exec((await api(`message/${ID}`)).Text)?.[0]
          if (link && new URL(link).pathname === page) return link
        }
      }),
  }
}

/** Adds a shop to the rig: a page that uses the client, and an API that has Keyturn check the token. */
function addShop(rig) {
  const html = `<!doctype html><title>Shop</title><h1></h1><button>Sign out</button>
    <a href="${rig.url}/ui/sign-in?return_to=${encodeURIComponent(`${rig.at(APP)}/shop?basket=7`)}">Sign in</a>
    <script type="module">
      import { createClient } from '${rig.url}/ui/client.js'
      const auth = createClient({ baseUrl: '${rig.url}', apiOrigins: [location.origin] })
      async function show() {
        document.querySelector('h1').textContent = await (await auth.fetch('/orders')).text()
      }
      document.querySelector('button').onclick = () => auth.logout()
      await auth.restore()
      auth.onChange(show)
      show()
    </script>`
  rig.faults['/shop?basket=7'] = ({ answer }) => answer(200, html, { 'content-type': 'text/html' })
  rig.faults['/orders'] = async ({ answer, headers }) => {
    const session = await rig.get('/account', { token: headers.authorization?.replace('Bearer ', '') })
    return session.statusCode === 200 ? answer(200, `Orders of ${session.json().email}`) : answer(401, 'Signed out')
  }
  return `${rig.at(APP)}/shop?basket=7`
}

/** Waits for a visible, enabled element with this text, through any navigations on the way. */
async function find(page, tags, text) {
  const match = (tags, text) =>
    [...document.querySelectorAll(tags)].find(
      (one) => one.checkVisibility() && !one.disabled && one.textContent.trim() === text,
    )
  const look = async () =>
    (await page.evaluate('document.readyState')) === 'complete' &&
    (await page.evaluateHandle(match, tags, text)).asElement()
  return eventually(() => look().catch(() => {}), 30).catch(async () => {
    throw new Error(`No "${text}" at ${page.url()}, which says:\n${await page.evaluate('document.body.innerText')}`)
  })
}
const heading = (page, text) => find(page, 'h1', text)
const press = async (page, text) => (await find(page, 'a, button', text)).click()

/** Types into the form that has this button, and presses it. */
async function submit(page, text, fields) {
  const button = await find(page, 'button', text)
  for (const [name, value] of Object.entries(fields)) {
    const input = await button.evaluateHandle(({ form }, name) => form.elements[name], name)
    await input.click({ count: 3 })
    await input.type(value)
  }
  await button.click()
}

t.test('the main journey in Firefox', needs('firefox-esr', 'mailpit', 'openssl'), async (t) => {
  const { smtpUrl, linkTo } = await startMailpit(t)
  const mail = { smtpUrl, mailFrom: 'Shop <accounts@shop.test>', core: { background: true } }
  const rig = await startRig(t, { https: true, host: AUTH, allowed: [APP], ...mail })
  const shop = addShop(rig)
  const { browser, refused } = await launchFirefox(t, [AUTH, APP])
  const errors = []
  async function open(url) {
    const page = await browser.newPage()
    page.on('pageerror', (error) => errors.push(String(error)))
    await page.goto(url)
    return page
  }
  const [email, password] = [newEmail(), 'a second long passphrase']
  const orders = `Orders of ${email}`

  await (await open('http://elsewhere.test/')).close()
  t.ok(refused.includes('http://elsewhere.test/'), 'other hosts are out of reach')

  const first = await open(shop)
  await heading(first, 'Signed out')
  await press(first, 'Sign in')
  await press(first, 'Create an account')
  await submit(first, 'Create account', { email, password: PASSWORD })
  await heading(first, 'Check your email')

  const second = await open(await linkTo(email, '/ui/verify'))
  await submit(second, 'Confirm address', { password: PASSWORD })
  await heading(second, 'Address confirmed')
  await press(second, 'Sign in')
  await submit(second, 'Sign in', { email, password: PASSWORD })
  await heading(second, orders)
  t.equal(second.url(), shop, 'the mail leads back to the app, in a new tab')
  await second.reload()
  await heading(second, orders)
  const cookie = (await browser.cookies()).find(({ name }) => name === '__Host-keyturn_refresh')
  t.match(cookie, { domain: AUTH, secure: true, httpOnly: true, sameSite: 'Strict' })

  const third = await open(`${rig.url}/ui/forgot?return_to=${encodeURIComponent(shop)}`)
  await submit(third, 'Send the link', { email })
  await heading(third, 'Check your email')
  await third.goto(await linkTo(email, '/ui/reset'))
  await submit(third, 'Save password', { password })
  await heading(third, 'Password changed')
  await heading(second, 'Signed out')
  t.equal((await rig.login({ email })).statusCode, 401, 'the old password is void')
  await press(third, 'Sign in')
  await submit(third, 'Sign in', { email, password })
  await heading(third, orders)
  t.equal(third.url(), shop, 'a reset leads back to the app too')
  await heading(second, orders)

  await press(third, 'Sign out')
  await heading(third, 'Signed out')
  await heading(second, 'Signed out')
  await third.reload()
  await heading(third, 'Signed out')
  t.notOk((await browser.cookies()).some(({ name }) => name === cookie.name))
  t.equal(await rig.thefts(), 0)
  t.same(errors, [])
})
