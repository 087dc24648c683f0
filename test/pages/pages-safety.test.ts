import { sql } from 'drizzle-orm'
import t from 'tap'
import { newEmail, OPERATOR, PASSWORD } from '../support/app.ts'
import { launchBrowser, needsChromium, newProfile, serveApp } from '../support/browser.ts'
import { alertOn, heading, lastLink, sendSignIn, signInAt, submit, unfold } from './actions.ts'

t.setTimeout(300_000)
const APP = 'https://app.example.test'

t.test('the pages, when things go wrong', needsChromium(), async (t) => {
  const browser = await launchBrowser(t)
  const k = await serveApp(t, { allowedOrigins: [APP], lockoutIpLadder: '1000:1' })
  const visit = async (t, path, options) => (await newProfile(t, browser, options)).open(k.url + path)

  await t.test('a scanner that runs scripts spends nothing, and a reload loses nothing', async (t) => {
    const [user, fresh, invited, moved] = [await k.signUp(), newEmail(), newEmail(), newEmail()]
    const forgetful = await k.signUp()
    await k.post('/auth/register', { email: fresh, password: PASSWORD })
    await k.app.enrolment.invite(invited, OPERATOR)
    await k.post('/account/email', { email: moved, password: PASSWORD }, { token: (await k.signIn(user)).accessToken })
    await k.resetToken(forgetful.email)
    const { context, open } = await newProfile(t, browser)
    const sent = []
    context.on('request', (request) => request.method() !== 'GET' && sent.push(request.url()))
    for (const email of [fresh, invited, moved, forgetful.email]) {
      const page = await open(await lastLink(k, email))
      await page.reload({ waitUntil: 'networkidle' })
      t.same(sent, [])
      await page.locator('input').fill(PASSWORD)
      await page.keyboard.press('Enter')
      await page.locator('[data-step=done]').waitFor()
      t.equal(sent.splice(0).length, 1)
    }
  })

  await t.test('a hostile User-Agent or address shows as text', async (t) => {
    const user = await k.signUp()
    const markup = '<img src=x onerror=alert(1)>'
    await k.signIn(user, { headers: { 'user-agent': markup } })
    const { open, errors } = await newProfile(t, browser)
    const page = await open()
    await signInAt(page, k.url, user)
    // The API refuses such an address, so only the database can give the page one.
    await k.query(sql`update keyturn.accounts set email = ${`${markup}@example.com`} where subject_id = ${user.id}`)
    await page.reload()
    await heading(page, 'Your account')
    t.equal(await page.locator('#email strong').textContent(), `${markup}@example.com`)
    t.match(await page.locator('#sessions li strong').last().textContent(), '<img src=x')
    t.equal(await page.locator('img').count(), 0)
    t.same(errors, [])
  })

  await t.test('without scripts, a form sends nothing', async (t) => {
    const page = await visit(t, '/ui/sign-in', { javaScriptEnabled: false })
    await page.locator('[name=email]').fill(newEmail())
    await page.locator('[name=password]').fill(PASSWORD)
    await page.keyboard.press('Enter')
    t.ok(await page.locator('#sign-in [type=submit]').isDisabled())
    t.equal(await page.locator('form:not([method=post])').count(), 0)
    t.equal(page.url(), `${k.url}/ui/sign-in`)
    t.match(await page.locator('noscript p').textContent(), 'needs JavaScript')
  })

  await t.test('return_to leads to an allowed origin, and to no other', async (t) => {
    const user = await k.signUp()
    const { context, open } = await newProfile(t, browser)
    await context.route(`${APP}/**`, (route) => route.fulfill({ body: 'the app' }))
    const target = `${APP}/notes?a=1&b=2#top`
    const start = (to) => `${k.url}/ui?return_to=${encodeURIComponent(to)}`
    const page = await open(start(target))
    await page.getByRole('link', { name: 'Forgot your password?' }).click()
    await page.getByRole('link', { name: 'Back to sign in' }).click()
    await sendSignIn(page, user)
    await page.waitForURL(target)
    await page.goto(start(target))
    await submit(page, 'Continue')
    await page.waitForURL(target)

    for (const refused of [
      'https://other.test/',
      '//other.test',
      '/\\other.test',
      `${APP}.other.test/`,
      `${APP}@other.test/`,
      `${APP}:8443/`,
      'http://app.example.test/',
      `blob:${APP}/1`,
      'javascript:alert(1)',
      'http://',
    ]) {
      await page.goto(`${k.url}/ui/sign-in?return_to=${encodeURIComponent(refused)}`, { waitUntil: 'commit' })
      await page.getByRole('heading', { name: /Your account|You are signed in/ }).waitFor()
      t.equal(page.url(), `${k.url}/ui/account`, refused)
    }
  })

  await t.test('the third failed sign-in suggests waiting or resetting', async (t) => {
    const page = await visit(t, '/ui/sign-in')
    const email = newEmail()
    for (const expected of [/is wrong/, /is wrong/, /wait a few minutes, or reset your password/]) {
      await sendSignIn(page, { email })
      t.match(await alertOn(page), expected)
    }
  })

  await t.test('a bad link or password says what to do next', async (t) => {
    const { email } = await k.signUp()
    await k.resetToken(email)
    const link = await lastLink(k, email)
    const page = await visit(t, '/ui/reset')
    await heading(page, 'This link is incomplete')
    await page.goto(link)
    await submit(page, 'Save password', { 'New password': 'short' })
    t.equal(await alertOn(page), 'That password must have at least 12 characters. Choose another.')
    t.equal(await page.locator(':focus').getAttribute('aria-invalid'), 'true')
    await submit(page, 'Save password', { 'New password': PASSWORD })
    await heading(page, 'Password changed')

    await k.resetToken(email)
    await k.passTime(3601)
    for (const dead of [link, await lastLink(k, email)]) {
      await page.goto('about:blank')
      await page.goto(dead)
      await submit(page, 'Save password', { 'New password': PASSWORD })
      await heading(page, 'This link no longer works')
      t.ok(await page.getByRole('link', { name: 'Get a new link' }).isVisible())
    }

    const fresh = newEmail()
    await page.goto(`${k.url}/ui/sign-up`)
    await submit(page, 'Create account', { 'Email address': 'nobody', Password: PASSWORD })
    t.match(await alertOn(page), 'Enter one like name@example.com')
    await submit(page, 'Create account', { 'Email address': fresh })
    await heading(page, 'Check your email')
    await page.goto(await lastLink(k, fresh))
    await submit(page, 'Confirm address', { Password: 'not the one' })
    t.match(await alertOn(page), 'Enter the one that you had')

    await signInAt(page, k.url, { email })
    await unfold(page, 'Delete my account')
    await submit(page, 'Delete for good', { Password: 'not the one' })
    t.match(await alertOn(page), 'That password is wrong')
  })

  await t.test('a dead network, a busy server and a limit say what to do next, and sign nobody out', async (t) => {
    const user = await k.signUp()
    const page = await visit(t, '/ui/sign-in')
    for (const [answer, expected] of [
      [(route) => route.abort(), 'Check your connection'],
      [(route) => route.fulfill({ status: 503, json: { code: 'busy' } }), 'Try again in a moment'],
      [
        (route) =>
          route.fulfill({ status: 429, headers: { 'retry-after': '90' }, json: { code: 'too_many_requests' } }),
        'Try again in 2 minutes',
      ],
    ]) {
      await page.route('**/auth/login', answer, { times: 1 })
      await sendSignIn(page, user)
      t.match(await alertOn(page), expected)
    }
    await sendSignIn(page, user)
    await heading(page, 'Your account')
    await page.route('**/auth/refresh', (route) => route.abort())
    await page.reload()
    await heading(page, 'Your account did not load')
    await page.unrouteAll()
    await submit(page, 'Try again')
    await heading(page, 'Your account')
  })

  await t.test('a cookie that is not kept, and the wrong origin, say what to do next', async (t) => {
    const user = await k.signUp()
    const page = await visit(t, '/ui/sign-in')
    const { accessToken } = await k.signIn(user)
    await page.route('**/auth/login', (route) => route.fulfill({ json: { accessToken, expiresIn: 900 } }))
    await sendSignIn(page, user)
    t.match(await alertOn(page), 'Allow cookies')
    await page.unrouteAll()
    await page.goto(`http://127.0.0.1:${k.port}/ui/sign-in`)
    await sendSignIn(page, user)
    t.match(await alertOn(page), `Go to ${k.url}/ui instead`)
  })
})
