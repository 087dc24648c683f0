import helmet from '@fastify/helmet'
import Fastify from 'fastify'
import t from 'tap'
import keyturn from '../../index.ts'
import { newEmail, newStore, onEnd, PASSWORD, SECRETS } from '../support/app.ts'
import { needsChromium, newProfile } from '../support/browser.ts'
import { eventually } from '../support/process.ts'
import { freePort } from '../support/programs.ts'
import { alertOn, follow, heading, lastLink, linkIn, sendSignIn, shows, submit } from './actions.ts'
import { APP, NEW_PASSWORD, stage } from './stage.ts'

t.setTimeout(300_000)

const TARGET = `${APP}/notes?a=1&b=2#top`
const FROM_APP = `/ui/sign-in?return_to=${encodeURIComponent(TARGET)}`

t.test('journeys through the entry pages', needsChromium(), async (t) => {
  const { browser, k, visit, mailedLink } = await stage(t)

  await t.test('signing up, and then a reset, lead back to the app from another browser', async (t) => {
    const email = newEmail()
    const { page, errors } = await visit(t, FROM_APP)
    await follow(page, 'Create an account')
    await submit(page, 'Create account', { 'Email address': email, Password: PASSWORD })
    await heading(page, 'Check your email')
    t.equal(await page.locator(':focus').textContent(), 'Check your email', 'the focus follows')
    await page.reload()
    await heading(page, 'Check your email')
    const { page: phone } = await visit(t, await lastLink(k, email))
    await submit(phone, 'Confirm address', { Password: PASSWORD })
    await follow(phone, 'Sign in')
    await submit(phone, 'Sign in', { Password: PASSWORD })
    await phone.waitForURL(TARGET)

    await page.goto(k.url + FROM_APP)
    await follow(page, 'Forgot your password?')
    await submit(page, 'Send the link', { 'Email address': email })
    await heading(page, 'Check your email')
    await phone.goto(await lastLink(k, email))
    await submit(phone, 'Save password', { 'New password': NEW_PASSWORD })
    await follow(phone, 'Sign in')
    await submit(phone, 'Sign in', { Password: NEW_PASSWORD })
    await phone.waitForURL(TARGET)
    t.same(errors, [])
  })

  await t.test('five mistypes on the confirmation page bring advice, and a way to a new password', async (t) => {
    const { email, link } = await mailedLink('verify')
    const { page } = await visit(t, link)
    for (const typed of [...'12345', PASSWORD]) {
      await submit(page, 'Confirm address', { Password: typed })
      t.match(await alertOn(page), 'was not accepted')
    }
    await shows(page, 'even the right password is refused')
    await follow(page, 'reset your password')
    await submit(page, 'Send the link', { 'Email address': email })
    await heading(page, 'Check your email')
    await page.goto(await lastLink(k, email))
    await submit(page, 'Confirm address', { 'New password': NEW_PASSWORD })
    await follow(page, 'Sign in')
    await sendSignIn(page, { email, password: NEW_PASSWORD })
    await heading(page, 'Your account')
  })

  await t.test(
    'signing in before confirming brings advice that outlasts a reload, and its reset leads on',
    async (t) => {
      const { email } = await mailedLink('verify')
      const { page } = await visit(t, '/ui/sign-in')
      for (let tries = 0; tries < 3; tries++) {
        t.equal(await page.getByText('Wait a few minutes').count(), 0)
        await sendSignIn(page, { email })
        await alertOn(page)
      }
      await page.reload()
      await follow(page, 'reset your password')
      await submit(page, 'Send the link', { 'Email address': email })
      await heading(page, 'Check your email')
      await page.goto(await lastLink(k, email))
      await submit(page, 'Confirm address', { 'New password': NEW_PASSWORD })
      await heading(page, 'Address confirmed')
    },
  )

  await t.test('an invited person who signs up gets to choose a password', async (t) => {
    const { email, link } = await mailedLink('set-password')
    const { page } = await visit(t, '/ui/sign-up')
    await submit(page, 'Create account', { 'Email address': 'nobody', Password: PASSWORD })
    t.match(await alertOn(page), 'Enter one like name@example.com')
    await submit(page, 'Create account', { 'Email address': email })
    await heading(page, 'Check your email')
    t.not(await lastLink(k, email), link)
    await page.goto(await lastLink(k, email))
    await shows(page, email)
    await page.keyboard.press('Tab')
    await page.keyboard.type(PASSWORD)
    await page.keyboard.press('Tab')
    await page.keyboard.press('Space')
    await page.locator('[name=password][type=text]').waitFor()
    await page.keyboard.press('Tab')
    await page.keyboard.press('Enter')
    await heading(page, 'Password saved')
    t.equal((await k.login({ email })).statusCode, 200, 'by keyboard alone')
  })

  await t.test('past the mail quota, the page does not claim to have written', async (t) => {
    const { email } = await k.signUp()
    for (let asked = 0; asked < 12; asked++) await k.resetToken(email)
    const before = (await k.mailTo(email)).length
    const { page } = await visit(t, '/ui/forgot')
    await submit(page, 'Send the link', { 'Email address': email })
    await shows(page, 'We limit how often we write')
    t.equal((await k.mailTo(email)).length, before)
    t.notMatch(await page.locator('main').textContent(), /We wrote|on its way/)
  })

  await t.test('the picked language outranks the browser’s, stays, and is the language of the mail', async (t) => {
    const { page, errors } = await visit(t, '/ui/sign-up', { locale: 'de-AT' })
    await heading(page, 'Konto erstellen')
    await page.goto(`${k.url}/ui/sign-in?ui_locales=xx%20fr`)
    await follow(page, 'Créer un compte')
    await page.getByLabel('Langue').selectOption('es')
    await heading(page, 'Crea tu cuenta')
    await page.goto(`${k.url}/ui/sign-up`)
    const email = newEmail()
    await submit(page, 'Crear cuenta', { 'Correo electrónico': email, Contraseña: 'corta' })
    t.match(await alertOn(page), 'al menos 12 caracteres')
    await submit(page, 'Crear cuenta', { Contraseña: PASSWORD })
    await heading(page, 'Revisa tu correo')
    t.match((await k.mailTo(email))[0].html, 'lang="es"')
    t.same(errors, [])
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
