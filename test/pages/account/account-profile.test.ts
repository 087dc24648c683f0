import { sql } from 'drizzle-orm'
import t from 'tap'
import { newEmail, PASSWORD } from '../../support/app.ts'
import { needsChromium } from '../../support/browser.ts'
import { alertOn, heading, statusOf, submit, unfold } from '../actions.ts'
import { button, comeBack, pauseClock, press, sees, stage } from './scene.ts'

t.setTimeout(300_000)
const NEW = 'a second long passphrase'

/** Runs a call of the browser client in a tab of its own. */
async function inOtherTab({ open, page }, call) {
  const tab = await open(new URL('/ui/client.js', page.url()).href)
  await tab.evaluate(`import('/ui/client.js').then(async ({ createClient }) => {
    const client = createClient({ baseUrl: '/' })
    await client.restore()
    await client.${call}
  })`)
}

t.test('address, password, devices, language and deletion', needsChromium(), async (t) => {
  const { k, visit, unverify } = await stage(t)
  const move = (page, email) => submit(page, 'Send the link', { 'New email address': email, Password: PASSWORD })
  const shownAddress = (page, email) => page.locator('#email .value strong', { hasText: email }).waitFor()

  await t.test('a change of address is pending until another tab confirms it, and shows in Unicode', async (t) => {
    const scene = await visit(t)
    const { page, user, errors } = scene
    await unfold(page, 'Change email address')
    await move(page, user.email)
    t.equal(await alertOn(page), 'That is your address already.')
    await move(page, 'ada@bücher.example')
    t.match(await statusOf(page, 'change-email'), 'None comes if that address has an account already')
    t.equal(await page.locator('.pending strong').textContent(), 'ada@bücher.example')
    await inOtherTab(scene, `confirmEmail('${await k.lastToken('ada@xn--bcher-kva.example')}', '${PASSWORD}')`)
    await shownAddress(page, 'ada@bücher.example')
    await page.getByText('Look for a link').waitFor({ state: 'detached' })
    t.notMatch(await page.locator('main').innerHTML(), /xn--|class="pending"/)
    t.same(errors, [])
  })

  await t.test(
    'a pending change survives a reload and can be cancelled, or confirmed in another browser',
    async (t) => {
      const { page } = await visit(t)
      const [first, second] = [newEmail(), newEmail()]
      const confirm = async (email) =>
        k.post('/auth/confirm-email', { token: await k.lastToken(email), password: PASSWORD })
      await unfold(page, 'Change email address')
      await move(page, first)
      await sees(page, 'Your address changes to')
      await page.reload()
      await press(page, 'Cancel the change')
      await sees(page, 'No change of address is pending')
      t.equal((await confirm(first)).json().code, 'invalid_link')
      await unfold(page, 'Change email address')
      await move(page, second)
      await sees(page, 'Your address changes to')
      await confirm(second)
      await comeBack(page)
      await shownAddress(page, second)
    },
  )

  await t.test('an unconfirmed address is told when no more links are sent, and when it is confirmed', async (t) => {
    const { page, user } = await visit(t, { before: unverify })
    let said = ''
    for (let tries = 0; tries < 10 && !said.includes('No new link'); tries++) {
      const before = (await k.mailTo(user.email)).length
      await Promise.all([page.waitForResponse('**/verification-mail'), press(page, 'Send a confirmation link')])
      said = await statusOf(page, 'request-verification')
      t.equal((await k.mailTo(user.email)).length - before, said.includes('on its way') ? 1 : 0)
    }
    t.match(said, 'No new link was sent')
    await k.post('/auth/verify-email', { token: await k.lastToken(user.email), password: PASSWORD })
    await press(page, 'Send a confirmation link')
    await page.locator('#request-verification').waitFor({ state: 'detached' })
    t.equal(await page.locator('#email .badge').textContent(), 'Confirmed')
  })

  await t.test('changing the password signs out the other devices, and refuses the current one', async (t) => {
    const { page, user } = await visit(t, { before: (user) => k.signIn(user) })
    await unfold(page, 'Change password')
    await submit(page, 'Save password', { 'Current password': PASSWORD, 'New password': PASSWORD })
    t.match(await alertOn(page), 'That is your current password')
    await submit(page, 'Save password', { 'New password': NEW })
    t.match(await statusOf(page, 'change-password'), 'is changed')
    t.equal(await page.locator('#sessions li').count(), 1)
    t.equal((await k.login({ ...user, password: NEW })).statusCode, 200)
  })

  await t.test('a lost refusal is not taken for a success', async (t) => {
    const { page } = await visit(t)
    await page.route(/account\/(password|delete)$/, (route) => route.fetch().then(() => route.abort()))
    await unfold(page, 'Change password')
    await submit(page, 'Save password', { 'Current password': 'not the one', 'New password': NEW })
    await page.locator('#password').getByText('Check your connection').waitFor()
    await unfold(page, 'Delete my account')
    await submit(page, 'Delete for good', { Password: 'not the one' })
    await page.locator('#deletion').getByText('Check your connection').waitFor()
  })

  await t.test('a session that had ended is not taken for a deleted account', async (t) => {
    const { page, user, endSession } = await visit(t)
    await unfold(page, 'Delete my account')
    await submit(page, 'Delete for good', { Password: 'not the one' })
    t.match(await alertOn(page), 'That password is wrong')
    await endSession()
    await page.route('**/account/delete', (route) => route.abort())
    await submit(page, 'Delete for good', { Password: PASSWORD })
    await heading(page, 'Your session has ended')
    await page.getByRole('link', { name: 'Sign in' }).click()
    await page.waitForURL('**/ui/sign-in')
    t.equal((await k.login(user)).statusCode, 200)
  })

  await t.test('two quick clicks end one device', async (t) => {
    const devices = (user) => Promise.all([1, 2, 3].map(() => k.signIn(user, { headers: { 'user-agent': 'Phone' } })))
    const { page, read } = await visit(t, { before: devices })
    const first = button(page, /^Sign out Phone/).first()
    await first.click({ trial: true })
    await pauseClock(page)
    await first.click()
    await sees(page, 'That device is signed out')
    await first.click({ force: true })
    await page.clock.resume()
    await first.click({ trial: true })
    t.equal((await read('/sessions')).sessions.length, 3)
    await press(page, 'Sign out all other devices')
    await sees(page, 'Your other devices are signed out.')
    t.match((await read('/sessions')).sessions, { length: 1, 0: { current: true } })
  })

  await t.test('a hostile User-Agent or address shows as text', async (t) => {
    const markup = '<img src=x onerror=alert(1)>'
    async function before(user) {
      await k.signIn(user, { headers: { 'user-agent': markup } })
      // The API refuses such an address, so only the database can give the page one.
      await k.query(sql`update keyturn.accounts set email = ${`${markup}@example.com`} where subject_id = ${user.id}`)
    }
    const { page, errors } = await visit(t, { before })
    t.equal(await page.locator('#email strong').textContent(), `${markup}@example.com`)
    t.match(await page.locator('#sessions li strong').last().textContent(), '<img src=x')
    t.equal(await page.locator('img').count(), 0)
    t.same(errors, [])
  })

  await t.test('the chosen language is saved, and follows the user to another browser', async (t) => {
    const { page, user, read } = await visit(t)
    await page.getByLabel('Language').selectOption('de')
    await sees(page, 'Mitglied seit')
    t.equal((await read()).locale, 'de')
    await sees((await visit(t, { user })).page, 'Mitglied seit')
  })

  await t.test('the page leaves when another tab signs out, or signs in as someone else', async (t) => {
    const other = await k.signUp()
    for (const call of ['logout()', `login('${other.email}', '${PASSWORD}')`]) {
      const scene = await visit(t)
      await Promise.all([scene.page.waitForRequest('**/ui/sign-in'), inOtherTab(scene, call)])
      t.pass(call.replace(/\(.*/, ''))
    }
  })

  await t.test('without a network it says so, and signs nobody out', async (t) => {
    const { page } = await visit(t)
    await page.route(/\/auth\/refresh|\/factors/, (route) => route.abort())
    await comeBack(page)
    await sees(page, 'This page may be out of date')
    await page.reload()
    await heading(page, 'Your account did not load')
    await page.unrouteAll()
    await press(page, 'Try again')
    await heading(page, 'Your account')
  })
})
