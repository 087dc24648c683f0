import { readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import Fastify from 'fastify'
import t from 'tap'
import { newApplication } from '../oidc/rig.ts'
import { sendSignIn } from '../pages/actions.ts'
import { onEnd } from '../support/app.ts'
import { launchBrowser, needsChromium, newProfile, serveApp } from '../support/browser.ts'
import { freePort } from '../support/programs.ts'

const PACKAGE = dirname(createRequire(import.meta.url).resolve('oidc-client-ts/package.json'))
const LIBRARY = readFileSync(join(PACKAGE, 'dist/browser/oidc-client-ts.min.js'))

/** A single-page app on another site than Keyturn's. Each of its pages has a UserManager as `manager`. */
async function serveSite(t, k) {
  const port = await freePort()
  const url = `http://127.0.0.1:${port}`
  const [callback, bye] = [`${url}/callback`, `${url}/bye`]
  const { id } = await newApplication(k, { isPublic: true, redirectUris: [callback], postLogoutRedirectUris: [bye] })
  const settings = {
    authority: k.url,
    client_id: id,
    redirect_uri: callback,
    post_logout_redirect_uri: bye,
    scope: 'openid email profile',
    loadUserInfo: true,
  }
  const html = `<script src="/oidc.js"></script><script>manager = new oidc.UserManager(${JSON.stringify(settings)})</script>`
  const site = Fastify({ forceCloseConnections: true })
  onEnd(t, () => site.close())
  site.get('/oidc.js', (_request, reply) => reply.type('text/javascript').send(LIBRARY))
  site.get('/*', (_request, reply) => reply.type('text/html').send(html))
  await site.listen({ host: '127.0.0.1', port })
  return url
}

t.test('oidc-client-ts signs in once for two sites, refreshes and signs out', needsChromium(), async (t) => {
  const [browser, k] = await Promise.all([launchBrowser(t, { whole: true }), serveApp(t)])
  const [user, first, second] = [await k.signUp(), await serveSite(t, k), await serveSite(t, k)]
  const { open, errors } = await newProfile(t, browser)
  async function signIn(site, atKeyturn?) {
    const page = await open(site)
    await page.evaluate('void manager.signinRedirect()')
    await atKeyturn?.(page)
    await page.waitForURL(`${site}/callback?**`)
    t.match(await page.evaluate('manager.signinCallback()'), { profile: { sub: user.id, email: user.email } })
    return page
  }
  const page = await signIn(first, (page) => sendSignIn(page, user))
  const other = await signIn(second)

  // Two tabs that hold one token refresh like this.
  const before = await page.evaluate('manager.getUser()')
  const [one, two] = await page.evaluate('Promise.all([manager.signinSilent(), manager.signinSilent()])')
  t.not(one.refresh_token, before.refresh_token)
  t.equal(two.refresh_token, one.refresh_token)
  t.match(await page.evaluate('manager.signinSilent()'), { profile: { sub: user.id } })

  await page.evaluate(`void manager.signoutRedirect({ state: 'kept' })`)
  await page.waitForURL(`${first}/bye?**`)
  t.match(await page.evaluate('manager.signoutCallback()'), { userState: 'kept' })
  t.equal(await other.evaluate('manager.signinSilent().catch(({ error }) => error)'), 'invalid_grant')
  t.same(errors, [])
})
