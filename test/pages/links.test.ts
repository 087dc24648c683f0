import t from 'tap'
import { PASSWORD } from '../support/app.ts'
import { needsChromium } from '../support/browser.ts'
import { alertOn, follow, heading, lastLink, press, shows, signInAt, submit } from './actions.ts'
import { LINK_PAGES, NEW_PASSWORD, stage, withPasskey } from './stage.ts'

t.setTimeout(300_000)

t.test('the pages that mailed links lead to', needsChromium(), async (t) => {
  const { k, visit, mailedLink } = await stage(t)

  for (const [name, [button, field, done]] of Object.entries(LINK_PAGES)) {
    await t.test(`${name}: names the address, stays out of another account, and remembers success`, async (t) => {
      const ada = await k.signUp()
      const { email, link } = await mailedLink(name)
      const { page, errors } = await visit(t)
      await signInAt(page, k.url, ada)
      await page.goto(link)
      await shows(page, email)
      t.equal(await page.locator('[autocomplete=username]').inputValue(), email)
      const autocomplete = field === 'Password' ? 'current-password' : 'new-password'
      t.equal(await page.locator('[type=password]').getAttribute('autocomplete'), autocomplete)
      await page.reload()
      await submit(page, button, { [field]: PASSWORD })
      await heading(page, done)
      t.notMatch(page.url(), 'token')
      await page.reload()
      await heading(page, done)
      await page.locator('a.primary').click()
      await heading(page, 'Another account is signed in')
      await page.goBack()
      await heading(page, done)
      await page.goForward()
      await press(page, 'Use another account')
      await submit(page, 'Sign in', { Password: PASSWORD })
      await heading(page, 'Your account')
      await shows(page, email)

      await page.goto(link)
      await heading(page, 'This link was already used')
      await page.locator('a.primary').click()
      await heading(page, 'You are signed in')
      t.same(errors, [])
    })

    await t.test(`${name}: takes the code when the fragment was stripped`, async (t) => {
      const { email, link } = await mailedLink(name)
      const [address, token] = link.split('#token=')
      t.match((await k.mailTo(email)).at(-1).text.replaceAll(link, ''), token)
      const { page } = await visit(t, address)
      await submit(page, 'Continue', { Code: token.slice(0, -4) })
      t.match(await alertOn(page), 'incomplete or has expired')
      await submit(page, 'Continue', { Code: ` ${token.slice(0, 20)} ${token.slice(20)} ` })
      await submit(page, button, { [field]: PASSWORD })
      await heading(page, done)
    })
  }

  await t.test('an expired link says so at once, or on submitting if it expired meanwhile', async (t) => {
    const links = []
    for (const name of Object.keys(LINK_PAGES)) links.push((await mailedLink(name)).link)
    const { page } = await visit(t, links[1])
    await page.getByLabel('New password').fill(NEW_PASSWORD)
    await k.passTime(40 * 86_400)
    await press(page, 'Save password')
    await heading(page, 'This link no longer works')
    for (const link of links) {
      await page.goto(link)
      await heading(page, 'This link no longer works')
      t.equal(await page.locator('form').count(), 0)
      t.equal(await page.locator('a.primary').count(), 1)
    }
  })

  await t.test(
    'a link that could not be checked is tried again, shows Unicode, and explains a refused password',
    async (t) => {
      await k.post('/auth/register', { email: 'zoe@bücher.example', password: PASSWORD })
      await k.post('/auth/request-password-reset', { email: 'zoe@bücher.example' })
      const { page } = await visit(t)
      await page.route('**/auth/link', (route) => route.abort(), { times: 1 })
      await page.goto(await lastLink(k, 'zoe@xn--bcher-kva.example'))
      await heading(page, 'We could not check your link')
      await press(page, 'Try again')
      await shows(page, 'zoe@bücher.example')
      for (const [password, words] of [
        ['short', 'That password must have at least 12 characters. Choose another.'],
        [' '.repeat(12), 'A password cannot be only spaces. Choose another.'],
      ]) {
        await submit(page, 'Confirm address', { 'New password': password })
        t.equal(await alertOn(page), words)
        t.equal(await page.locator(':focus').getAttribute('aria-invalid'), 'true')
      }
    },
  )

  await t.test('a reset says that it suspends passkeys, and sign-in says how to get them back', async (t) => {
    const user = await k.signUp()
    const { page } = await visit(t)
    await withPasskey(k, page, user)
    await k.resetToken(user.email)
    await page.goto(await lastLink(k, user.email))
    await shows(page, 'also suspends your passkeys')
    await submit(page, 'Save password', { 'New password': NEW_PASSWORD })
    await shows(page, 'Your passkeys are suspended')
    await follow(page, 'Sign in')
    await press(page, 'Sign in with a passkey')
    t.match(await alertOn(page), 'confirm the passkey')
  })
})
