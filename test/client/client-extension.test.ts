import { createHash, generateKeyPairSync } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { chromium } from 'playwright-core'
import t from 'tap'
import { onEnd, tempDir } from '../support/app.ts'
import { needsChromium, serveApp } from '../support/browser.ts'
import { findProgram } from '../support/programs.ts'

t.test('in a browser extension the client keeps a session by itself, with no cookie', needsChromium(), async (t) => {
  // Chromium names an extension by the hash of its key, in the letters a to p.
  const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).publicKey.export({ type: 'spki', format: 'der' })
  const digits = createHash('sha256').update(key).digest('hex').slice(0, 32)
  const origin = `chrome-extension://${digits.replace(/./g, (digit) => 'abcdefghijklmnop'[Number(`0x${digit}`)])}`
  const k = await serveApp(t, { allowedOrigins: [origin] })
  const user = await k.signUp()

  const folder = tempDir(t)
  const files = {
    'manifest.json': JSON.stringify({ manifest_version: 3, name: 'App', version: '1', key: key.toString('base64') }),
    'client.js': (await k.get('/ui/client.js')).body,
    'app.js': `import { createClient } from './client.js'; window.client = createClient({ baseUrl: '${k.url}' })`,
    'app.html': '<!doctype html><script type="module" src="app.js"></script>',
  }
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text)
  const context = await chromium.launchPersistentContext(tempDir(t), {
    executablePath: findProgram('chromium'),
    args: [
      '--no-proxy-server',
      '--host-resolver-rules=MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
      `--disable-extensions-except=${folder}`,
      `--load-extension=${folder}`,
    ],
  })
  onEnd(t, () => context.close())
  async function tab() {
    const page = await context.newPage()
    await page.goto(`${origin}/app.html`)
    return (method, ...args) => page.evaluate(([method, args]) => window.client[method](...args), [method, args])
  }

  const first = await tab()
  t.equal((await first('login', user.email, user.password)).id, user.id)
  const tabs = [await tab(), await tab(), first]
  for (const found of await Promise.all(tabs.map((call) => call('refresh')))) t.equal(found.id, user.id)
  await first('changePassword', user.password, 'another long password')
  t.same(await context.cookies(), [])
  await first('logout')
  t.equal(await (await tab())('restore'), null)
  t.same(await k.events('refresh_reuse_detected'), [])
})
