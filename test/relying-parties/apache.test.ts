import { randomBytes } from 'node:crypto'
import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { shipped } from '../deploy/proxies.ts'
import { newApplication } from '../oidc/rig.ts'
import { claimsOf, OPERATOR, onEnd, tempDir } from '../support/app.ts'
import { give } from '../support/people.ts'
import { daemon } from '../support/process.ts'
import { findProgram, freePort, needs } from '../support/programs.ts'
import { echoed, isSignInPage, newVisitor, startEcho, startIssuer } from './through-proxy.ts'

const MODULES = ['mpm_event', 'authn_core', 'authz_core', 'authz_user', 'proxy', 'proxy_http', 'auth_openidc']
const modulePath = (name) => `/usr/lib/apache2/modules/mod_${name}.so`
const installed = existsSync(modulePath('auth_openidc')) ? needs('apache2') : { skip: 'needs mod_auth_openidc' }
const PAGE = '/reports?year=2026&q=x%26y'

async function startApache(t, config, port, env) {
  const folder = tempDir(t)
  const lines = [
    ...MODULES.map((name) => `LoadModule ${name}_module ${modulePath(name)}`),
    `Listen 127.0.0.1:${port}`,
    'ServerName 127.0.0.1',
    'User "#65534"',
    'Group "#65534"',
    'PidFile apache.pid',
    'DefaultRuntimeDir .',
    'ErrorLog error.log',
    `<VirtualHost *>\n${config}\n</VirtualHost>`,
  ]
  writeFileSync(join(folder, 'apache.conf'), lines.join('\n'))
  const command = [findProgram('apache2'), '-d', folder, '-f', 'apache.conf', '-DFOREGROUND']
  // Apache signals its whole process group when it stops, so it gets one of its own.
  const { stop } = await daemon(t, command, () => fetch(`http://127.0.0.1:${port}`, { redirect: 'manual' }), {
    env,
    detached: true,
  })
  // A kill would leave its workers running.
  onEnd(t, () => stop('SIGTERM'))
}

t.test('Apache with mod_auth_openidc', installed, async (t) => {
  // The shipped file refreshes a token in its last minute, so here it does at every request.
  const k = await startIssuer(t, { accessTokenLifetime: 50 })
  const port = await freePort()
  const site = `http://127.0.0.1:${port}`
  const signedOut = `${site}/`
  const application = await newApplication(k, {
    redirectUris: [`${site}/oidc/callback`],
    postLogoutRedirectUris: [signedOut],
    backchannelLogoutUri: `${site}/oidc/callback?logout=backchannel`,
  })
  const config = shipped('single-sign-on/apache.conf', {
    'https://auth.example.com': k.url,
    'https://app.example.com': site,
    '127.0.0.1:8080': await startEcho(t),
  })
  await startApache(t, config, port, {
    OIDC_CLIENT_ID: application.id,
    OIDC_CLIENT_SECRET: application.secret,
    OIDC_PASSPHRASE: randomBytes(16).toString('hex'),
  })

  async function arrive() {
    const [user, visitor] = [await k.signUp(), newVisitor()]
    await give(k, user.id, { groups: { ops: [], staff: [] } })
    return { user, visitor, request: echoed(await visitor.signIn(await visitor.open(site + PAGE), user)) }
  }

  await t.test('a person opens a page, signs in, and comes back to it', async (t) => {
    const { user, request } = await arrive()
    t.same(
      [request.url, ...['sub', 'email', 'groups'].map((claim) => request.headers[`oidc_claim_${claim}`])],
      [PAGE, user.id, user.email, 'ops,staff'],
    )
  })

  await t.test('it refreshes, also in parallel, until the user is disabled', async (t) => {
    const { user, visitor, request } = await arrive()
    const pages = await Promise.all(Array.from({ length: 20 }, () => visitor.send(site + PAGE)))
    const tokens = pages.map((page) => echoed(page).headers.oidc_access_token)
    t.notOk(tokens.includes(request.headers.oidc_access_token))
    t.same([...new Set(tokens.map((token) => claimsOf(token).sub))], [user.id])
    await k.app.userAdmin.disable(user.id, OPERATOR)
    await k.app.logoutNotices.flush()
    t.ok(isSignInPage(await visitor.open(site + PAGE)))
  })

  await t.test('signing out ends the session at Keyturn too', async (t) => {
    const { visitor, request } = await arrive()
    const toKeyturn = await visitor.send(`${site}/oidc/callback?logout=${encodeURIComponent(signedOut)}`)
    t.equal((await visitor.send(toKeyturn.location)).location, signedOut)
    t.equal((await application.userinfo(request.headers.oidc_access_token)).statusCode, 401)
    t.ok(isSignInPage(await visitor.open(site + PAGE)))
  })
})
