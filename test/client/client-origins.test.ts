import t from 'tap'
import { launchBrowser, newProfile } from '../support/browser.ts'
import { needs } from '../support/programs.ts'
import { startRig } from './rig.ts'

const REFRESH = '/auth/refresh'
const TURNS = '/ui/turns'
const tools = () => needs('chromium', 'openssl')
const browser = tools().skip ? undefined : await launchBrowser(t, { whole: true })

async function setUp(t) {
  const rig = await startRig(t, { https: true, host: 'auth.shop.test', allowed: ['app.shop.test', 'admin.shop.test'] })
  const user = await rig.signUp()
  const { context, open } = await newProfile(t, browser, { ignoreHTTPSErrors: true })
  async function tab(name) {
    const page = await open(`${rig.at(`${name}.shop.test`)}/blank`)
    await page.evaluate(`import('${rig.url}/ui/client.js').then(({ createClient }) => {
      window.client = createClient({ baseUrl: '${rig.url}' })
    })`)
    const call = (method, ...args) =>
      page.evaluate(`client.${method}(...${JSON.stringify(args)}).catch((error) => ({ ...error }))`)
    return { page, call }
  }
  const own = await tab('auth')
  await own.call('login', user.email, user.password)
  async function loseResponse({ call }) {
    rig.faults[REFRESH] = async ({ forward }) => void (await forward())
    t.match(await call('refresh'), { code: 'network' })
    delete rig.faults[REFRESH]
  }
  async function unharmed(...tabs) {
    for (const { call } of tabs) t.equal((await call('refresh')).id, user.id, 'refreshes')
    t.equal(await rig.thefts(), 0, 'no theft event')
  }
  return { rig, context, open, tab, own, loseResponse, unharmed }
}

t.test('three origins refresh together', tools(), async (t) => {
  const { rig, tab, own, unharmed } = await setUp(t)
  const tabs = [own, await tab('app'), await tab('admin')]
  const before = rig.calls(REFRESH).length
  const loop = '(async () => { for (let i = 0; i < 20; i++) await client.refresh().catch(() => {}) })()'
  await Promise.all(tabs.map(({ page }) => page.evaluate(loop)))
  const calls = rig.calls(REFRESH).slice(before)
  t.equal(new Set(calls.map(({ headers }) => headers.cookie)).size, 60, 'each token is shown once')
  t.equal(new Set(calls.map(({ body }) => body)).size, 60, 'each with a key of its own')
  await unharmed(...tabs)
})

t.test('a response lost on one origin is asked for by another', tools(), async (t) => {
  const { tab, own, loseResponse, unharmed } = await setUp(t)
  const app = await tab('app')
  await loseResponse(app)
  await unharmed(own, app)
  await loseResponse(own)
  await unharmed(app, own)
})

t.test('a logout reaches the other origins', tools(), async (t) => {
  const { tab, own } = await setUp(t)
  const [app, admin] = [await tab('app'), await tab('admin')]
  t.ok((await admin.call('restore')).id)
  await app.call('logout')
  for (const { page } of [own, admin]) await page.waitForFunction('!client.user', null, { timeout: 10_000 })
})

t.test('an app tab that closes or freezes loses the lock', tools(), async (t) => {
  const { rig, context, tab, own, unharmed } = await setUp(t)
  for (const freeze of [false, true]) {
    const { page } = await tab('app')
    const held = rig.holdNext(REFRESH)
    await page.evaluate('void client.refresh().catch(() => {})')
    await held
    if (freeze) {
      const cdp = await context.newCDPSession(page)
      await cdp.send('Debugger.enable')
      const paused = new Promise((resolve) => cdp.once('Debugger.paused', resolve))
      cdp.send('Runtime.evaluate', { expression: 'debugger' }).catch(() => {})
      await paused
    } else await page.close()
    await unharmed(own)
  }
})

t.test('an origin that is not allowed gets nothing from the frame', tools(), async (t) => {
  const { rig, open, own, unharmed } = await setUp(t)
  const { headers } = await rig.get(TURNS)
  const allowed = ['auth', 'app', 'admin'].map((name) => rig.at(`${name}.shop.test`))
  t.equal(headers['content-security-policy']?.split('frame-ancestors ')[1], allowed.join(' '))
  // Without the header, the script's own check is all that is left.
  rig.faults[TURNS] = async ({ forward, answer }) =>
    answer(200, (await forward()).rawPayload, { 'content-type': 'text/html' })
  async function greet(host) {
    const page = await open(`${rig.at(host)}/blank`)
    await page.evaluate(`new Promise((resolve) => {
      const frame = Object.assign(document.createElement('iframe'), { src: '${rig.url}${TURNS}' })
      const { port1, port2 } = (window.channel = new MessageChannel())
      port1.onmessage = () => { window.answered = true }
      frame.onload = () => resolve(frame.contentWindow.postMessage(0, '*', [port2]))
      document.body.append(frame)
    })`)
    return page
  }
  const foreign = await greet('blog.shop.test')
  await (await greet('app.shop.test')).waitForFunction('window.answered', null, { timeout: 10_000 })
  await unharmed(own)
  t.notOk(await foreign.evaluate('window.answered'))
})

t.test("under frame-src 'none' the client works alone, and no pending key is lost", tools(), async (t) => {
  const { rig, tab, own, loseResponse, unharmed } = await setUp(t)
  const framed = await tab('app')
  await loseResponse(framed)
  await framed.page.close()
  rig.faults['/blank'] = ({ answer }) =>
    answer(200, '<!doctype html>', { 'content-type': 'text/html', 'content-security-policy': "frame-src 'none'" })
  const alone = await tab('app')
  await unharmed(alone)
  await loseResponse(alone)
  await alone.page.close()
  delete rig.faults['/blank']
  await unharmed(await tab('app'), own)
})
