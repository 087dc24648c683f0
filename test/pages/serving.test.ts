import { gunzipSync } from 'node:zlib'
import fc from 'fast-check'
import t from 'tap'
import { contrast, readableOn, textOn } from '../../plugins/messages/colour.ts'
import { settingsFromOptions } from '../../plugins/platform/settings.ts'
import { startApp } from '../support/app.ts'
import { linkIn } from './actions.ts'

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
    for (const part of ['#ffee00', logoUrl]) t.ok(html.includes(part), part)
    t.match(html, /&(#60|lt);b(&#62;|&gt;|>)Acme/)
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
  t.notMatch((await k.get('/ui/sign-in')).body, 'sign-up')
  const closed = await k.get('/ui/sign-up')
  t.equal(closed.statusCode, 404)
  t.notMatch(closed.body, '<form')
})

t.test('paths, languages and files', async (t) => {
  const k = await startApp(t, { defaultLocale: 'fr' })
  const slash = await k.get('/ui/sign-in/?return_to=/ui/account&other=1')
  t.equal(
    slash.headers.location,
    'http://localhost:3000/ui/sign-in?return_to=http%3A%2F%2Flocalhost%3A3000%2Fui%2Faccount',
  )
  for (const path of ['/ui/nothing', '/ui/sign-in/more', '/ui/constructor']) {
    const { statusCode, headers, body } = await k.get(path)
    t.same([statusCode, headers['content-type']], [404, 'text/html; charset=utf-8'])
    t.match(body, 'Page introuvable</h1>')
  }

  const language = async (query, headers) =>
    (await k.get(`/ui/sign-in${query}`, { headers })).headers['content-language']
  t.equal(await language('', { 'accept-language': 'fi' }), 'fr')
  t.equal(await language('', { 'accept-language': 'de', cookie: 'keyturn_locale=none' }), 'de')
  t.equal(await language('?ui_locales=pt', { cookie: 'keyturn_locale=es' }), 'pt-BR')

  const page = await k.get('/ui/sign-in')
  t.equal(
    page.headers['content-security-policy'].replace(/sha256-[^']+/, 'hash'),
    "default-src 'none'; script-src 'self'; style-src 'self' 'hash'; img-src data:; connect-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  )
  t.notMatch(page.body, /entry\.link\.|mail\.[a-z_]+\.subject/, 'only the messages that it needs')
  const [script] = /\/ui\/assets\/sign-in-\w+\.js/.exec(page.body)
  const gzipped = await k.get(script, { headers: { 'accept-encoding': 'br, gzip' } })
  t.equal(gunzipSync(gzipped.rawPayload).toString(), (await k.get(script)).body)
  t.match(gzipped.headers['cache-control'], 'immutable')
  t.equal((await k.get('/ui/assets/..%2Frender.js')).statusCode, 404)
  const { etag } = (await k.get('/ui/client.js')).headers
  t.equal((await k.get('/ui/client.js', { headers: { 'if-none-match': etag } })).statusCode, 304)
  t.equal((await k.get('/ui/turns.js', { headers: { 'if-none-match': etag } })).statusCode, 200)
})
