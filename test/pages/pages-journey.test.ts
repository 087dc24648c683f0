import helmet from '@fastify/helmet'
import Fastify from 'fastify'
import t from 'tap'
import keyturn from '../../index.ts'
import { newEmail, newStore, OPERATOR, onEnd, PASSWORD, SECRETS } from '../support/app.ts'
import { launchBrowser, needsChromium, newProfile, serveApp } from '../support/browser.ts'
import { eventually } from '../support/process.ts'
import { freePort } from '../support/programs.ts'
import { heading, lastLink, linkIn, sendSignIn, signInAt, statusOf, submit, unfold } from './actions.ts'

t.setTimeout(300_000)

t.test('the pages, from first to last', needsChromium(), async (t) => {
  const browser = await launchBrowser(t)
  const k = await serveApp(t)

  await t.test('a person signs up, looks after the account and deletes it', async (t) => {
    const { open, errors } = await newProfile(t, browser)
    const [first, email] = [newEmail(), newEmail()]
    const page = await open(k.url)
    await page.getByRole('link', { name: 'Create an account' }).click()
    await submit(page, 'Create account', { 'Email address': first, Password: PASSWORD })
    await heading(page, 'Check your email')
    t.equal(await page.locator(':focus').textContent(), 'Check your email', 'the focus follows')

    await page.goto(await lastLink(k, first))
    await submit(page, 'Confirm address', { Password: PASSWORD })
    await heading(page, 'Address confirmed')
    t.notMatch(page.url(), 'token')
    await page.getByRole('link', { name: 'Sign in' }).click()
    await sendSignIn(page, { email: first })
    await heading(page, 'Your account')
    await page.reload()
    await heading(page, 'Your account')

    const password = 'a second long passphrase'
    await unfold(page, 'Change password')
    await submit(page, 'Save password', { 'Current password': PASSWORD, 'New password': password })
    t.match(await statusOf(page, 'change-password'), 'is changed')

    await unfold(page, 'Change email address')
    await submit(page, 'Send the link', { 'New email address': email, Password: password })
    t.match(await statusOf(page, 'change-email'), email)
    await page.goto(await lastLink(k, email))
    await submit(page, 'Confirm address', { Password: password })
    await heading(page, 'Address changed')

    const phone = await k.signIn({ email, password }, { headers: { 'user-agent': 'Phone' } })
    const tablet = await k.signIn({ email, password })
    await page.getByRole('link', { name: 'Go to your account' }).click()
    await page.getByRole('button', { name: 'Sign out Phone' }).click()
    await statusOf(page, 'end-others')
    t.equal(await page.locator('#email strong').textContent(), email)
    t.equal((await k.session(phone.accessToken)).statusCode, 401)
    t.equal((await k.session(tablet.accessToken)).statusCode, 200)
    await submit(page, 'Sign out all other devices')
    await page.getByText('Your other devices are signed out.').waitFor()
    t.equal((await k.session(tablet.accessToken)).statusCode, 401)

    await submit(page, 'Sign out')
    await page.getByRole('link', { name: 'Forgot your password?' }).click()
    await submit(page, 'Send the link', { 'Email address': email })
    await heading(page, 'Check your email')
    await page.goto(await lastLink(k, email))
    const last = 'a third long passphrase'
    await submit(page, 'Save password', { 'New password': last })
    await heading(page, 'Password changed')
    await signInAt(page, k.url, { email, password: last })

    await unfold(page, 'Delete my account')
    await submit(page, 'Delete for good', { Password: last })
    await heading(page, 'Account deleted')
    t.equal((await k.login({ email, password: last })).statusCode, 401)
    await page.goto(`${k.url}/ui/account`)
    await heading(page, 'Sign in')
    t.same(errors, [])
  })

  await t.test('an invited person chooses a password, by keyboard alone', async (t) => {
    const email = newEmail()
    await k.app.enrolment.invite(email, OPERATOR)
    const page = await (await newProfile(t, browser)).open(await lastLink(k, email))
    await page.keyboard.press('Tab')
    await page.keyboard.type(PASSWORD)
    await page.keyboard.press('Tab')
    await page.keyboard.press('Space')
    t.equal(await page.locator('input').getAttribute('type'), 'text')
    await page.keyboard.press('Tab')
    await page.keyboard.press('Enter')
    await heading(page, 'Password saved')
    t.equal(await page.locator('input').getAttribute('type'), 'password')
    t.equal((await k.login({ email })).statusCode, 200)
  })

  await t.test('an unverified account asks for its mail, and signing out reaches its other tab', async (t) => {
    const user = await k.signUp()
    await k.query(`update keyturn.accounts set email_verified = false where subject_id = '${user.id}'`)
    const { open } = await newProfile(t, browser)
    const page = await open()
    await signInAt(page, k.url, user)
    await submit(page, 'Send a confirmation link')
    await statusOf(page, 'request-verification')
    const other = await open(await lastLink(k, user.email))
    await submit(other, 'Confirm address', { Password: PASSWORD })
    await other.getByRole('link', { name: 'Sign in' }).click()
    await heading(other, 'Your account')
    t.equal(await other.locator('#email .badge').textContent(), 'Confirmed')
    t.notOk(await other.locator('#request-verification').isVisible())
    await submit(other, 'Sign out')
    await heading(page, 'Sign in')
  })

  await t.test('they work under a prefix, in a host with its own root, helmet and static files', async (t) => {
    const port = await freePort()
    const site = `http://localhost:${port}`
    const mailbox = []
    const mailTransport = { send: async (mail) => mailbox.push(mail) }
    const host = Fastify({ pluginTimeout: 0, forceCloseConnections: true })
    await host.register(helmet)
    // What @fastify/static adds.
    host.decorateReply('sendFile', () => {}).decorateReply('download', () => {})
    host.get('/*', async () => 'the host’s')
    const options = { ...SECRETS, ...(await newStore(t)), publicUrl: site, prefix: '/id', mailTransport }
    onEnd(t, () => host.close())
    await host.register(keyturn, options)
    await host.listen({ port, host: '127.0.0.1' })
    for (const url of ['/', '/id', '/id/']) t.equal((await host.inject(url)).body, 'the host’s', url)
    t.match((await host.inject('/')).headers['content-security-policy'], "default-src 'self'")
    t.match((await host.inject('/id/ui/sign-in')).headers['content-security-policy'], /^default-src 'none'/)

    const { open, errors } = await newProfile(t, browser)
    const email = newEmail()
    const page = await open(`${site}/id/ui/`)
    await page.getByRole('link', { name: 'Create an account' }).click()
    await submit(page, 'Create account', { 'Email address': email, Password: PASSWORD })
    await page.goto(linkIn(await eventually(() => mailbox[0])))
    await submit(page, 'Confirm address', { Password: PASSWORD })
    await page.getByRole('link', { name: 'Sign in' }).click()
    await sendSignIn(page, { email })
    await heading(page, 'Your account')
    t.equal(page.url(), `${site}/id/ui/account`)
    t.same(errors, [])
  })
})
