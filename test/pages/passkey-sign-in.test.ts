import { createServer } from 'node:http'
import t from 'tap'
import { onEnd } from '../support/app.ts'
import { needsChromium } from '../support/browser.ts'
import { eventually } from '../support/process.ts'
import { follow, heading, press, shows } from './actions.ts'
import { stage, withPasskey } from './stage.ts'

t.setTimeout(300_000)

t.test('passkeys on the sign-in page', needsChromium(), async (t) => {
  const { k, visit } = await stage(t)
  const signInPage = `${k.url}/ui/sign-in`

  await t.test('the address field’s suggestions sign in', async (t) => {
    const { page, errors } = await visit(t)
    await withPasskey(k, page, await k.signUp())
    await page.evaluate('sessionStorage.autofill = 1')
    await page.reload({ waitUntil: 'commit' })
    await heading(page, 'Your account')
    t.same(errors, [])
  })

  await t.test('someone whose passkey is lost is told the way out', async (t) => {
    const { page, context } = await visit(t)
    await context.addInitScript(
      `navigator.credentials.get = async () => { throw new DOMException('', 'NotAllowedError') }`,
    )
    await page.goto(signInPage)
    await press(page, 'Sign in with a passkey')
    await shows(page, 'Lost your passkey? Sign in with your password.')
    await follow(page, 'reset your password')
    await heading(page, 'Reset your password')
    t.pass()
  })

  await t.test('an assertion made on another origin, or sent twice, fails', async (t) => {
    const { page } = await visit(t)
    await withPasskey(k, page, await k.signUp())
    const other = createServer((_request, response) => response.end('another origin'))
    await new Promise((resolve) => other.listen(0, '127.0.0.1', resolve))
    onEnd(t, () => other.close().closeAllConnections())
    async function assertion() {
      return page.evaluate(async (options) => {
        const publicKey = PublicKeyCredential.parseRequestOptionsFromJSON(options)
        return (await navigator.credentials.get({ publicKey })).toJSON()
      }, (await k.post('/auth/passkey/options')).json())
    }
    const credential = await assertion()
    t.equal((await k.post('/auth/passkey', { credential })).statusCode, 200)
    t.equal((await k.post('/auth/passkey', { credential })).json().code, 'invalid_passkey')
    // Another port has the same passkey domain, so the browser signs and only the server can refuse.
    await page.goto(`http://localhost:${other.address().port}`)
    t.equal((await k.post('/auth/passkey', { credential: await assertion() })).json().code, 'invalid_passkey')
  })

  await t.test('autofill holds no lock, and is renewed before its options expire', async (t) => {
    const { context, open } = await visit(t)
    await context.clock.install()
    await context.addInitScript(`globalThis.asked = []
      PublicKeyCredential.isConditionalMediationAvailable = async () => true
      navigator.credentials.get = (options) => new Promise((_, reject) => {
        asked.push(options)
        options.signal.onabort = () => reject(options.signal.reason)
      })`)
    const page = await open(signInPage)
    await eventually(() => page.evaluate('asked.length === 1'))
    await page.evaluate(`import('/ui/client.js').then((module) => module.createClient({ baseUrl: '/' }).restore())`)
    await context.clock.fastForward('09:00')
    await eventually(() => page.evaluate('asked.length === 2'))
    t.same(await page.evaluate('asked.map(({ mediation, signal }) => [mediation, signal.aborted])'), [
      ['conditional', true],
      ['conditional', false],
    ])
    t.equal(await page.locator('[role=alert]:not(:empty)').count(), 0)
  })

  await t.test('a browser without them is offered none, and the client says why', async (t) => {
    const { context, open, errors } = await visit(t)
    await context.addInitScript('delete globalThis.PublicKeyCredential?.parseRequestOptionsFromJSON')
    const page = await open(signInPage)
    await page.locator('[type=submit]:enabled').waitFor()
    t.equal(await page.getByText('with a passkey').count(), 0)
    const code = await page.evaluate(`import('/ui/client.js')
      .then((module) => module.createClient({ baseUrl: '/' }).loginWithPasskey()).catch((error) => error.code)`)
    t.equal(code, 'passkey_unsupported')
    t.same(errors, [])
  })
})
