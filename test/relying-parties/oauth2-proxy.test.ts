import { randomBytes } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import t from 'tap'
import { answers } from '../deploy/programs.ts'
import { shipped, startNginx, startTraefik } from '../deploy/proxies.ts'
import { newApplication } from '../oidc/rig.ts'
import { OPERATOR, tempDir } from '../support/app.ts'
import { give, newName } from '../support/people.ts'
import { daemon } from '../support/process.ts'
import { findProgram, freePort, needs } from '../support/programs.ts'
import { echoed, isSignInPage, newVisitor, startEcho, startIssuer } from './through-proxy.ts'

// oauth2-proxy keeps its own clock, so tokens must really expire.
const TOKEN_SECONDS = 5
const PAGE = '/reports/a%20b?year=2026&q=x%26y'

const PROXIES = {
  nginx: (t, addresses, port) =>
    startNginx(
      t,
      shipped('single-sign-on/nginx.conf', { ...addresses, 'listen 80;': `listen 127.0.0.1:${port};` }),
      port,
    ),
  traefik: (t, addresses, port) => startTraefik(t, shipped('single-sign-on/traefik.yml', addresses), port),
}

/** Keyturn, oauth2-proxy, a proxy and a service, from the shipped files. */
async function startSite(t, startProxy) {
  const k = await startIssuer(t, { accessTokenLifetime: TOKEN_SECONDS })
  const [port, address] = [await freePort(), `127.0.0.1:${await freePort()}`]
  const site = `http://127.0.0.1:${port}`
  const application = await newApplication(k, { redirectUris: [`${site}/oauth2/callback`] })
  const addresses = { 'https://auth.example.com': k.url, '127.0.0.1:4180': address }
  const file = join(tempDir(t), 'oauth2-proxy.cfg')
  writeFileSync(
    file,
    shipped('single-sign-on/oauth2-proxy.cfg', {
      ...addresses,
      'auth.example.com': new URL(k.url).host,
      'https://app.example.com': site,
      '"1m"': `"${TOKEN_SECONDS - 2}s"`,
    }),
  )
  const env = {
    OAUTH2_PROXY_CLIENT_ID: application.id,
    OAUTH2_PROXY_CLIENT_SECRET: application.secret,
    OAUTH2_PROXY_COOKIE_SECRET: randomBytes(16).toString('hex'),
  }
  await daemon(t, [findProgram('oauth2-proxy'), `--config=${file}`], answers(`http://${address}/ping`), { env })
  await startProxy(t, { ...addresses, '127.0.0.1:8080': await startEcho(t) }, port)

  async function arrive(groups = []) {
    const [user, visitor] = [await k.signUp(), newVisitor()]
    await give(k, user.id, { groups: Object.fromEntries(groups.map((name) => [name, []])) })
    return { user, visitor, page: await visitor.signIn(await visitor.open(site + PAGE), user) }
  }
  return { k, site, arrive }
}

for (const [name, startProxy] of Object.entries(PROXIES)) {
  t.test(`oauth2-proxy with ${name}`, needs('oauth2-proxy', name), async (t) => {
    const { k, site, arrive } = await startSite(t, startProxy)

    await t.test('a person opens a page, signs in, and comes back to it', async (t) => {
      const { user, page } = await arrive(['ops', 'staff'])
      const { url, headers } = echoed(page)
      t.same(
        [url, ...['user', 'email', 'groups'].map((claim) => headers[`x-auth-request-${claim}`])],
        [PAGE, user.id, user.email, 'ops,staff'],
      )
    })

    await t.test('two tabs can wait at the sign-in page, and each comes back to its own', async (t) => {
      const [user, visitor] = [await k.signUp(), newVisitor()]
      const tabs = [await visitor.open(`${site}/one`), await visitor.open(`${site}/two`)]
      t.equal(echoed(await visitor.signIn(tabs[0], user)).url, '/one')
      t.equal(echoed(await visitor.signIn(tabs[1], user)).url, '/two')
    })

    await t.test("the client's own identity headers do not reach the service", async (t) => {
      const { user, visitor } = await arrive()
      const own = { 'x-auth-request-user': 'other', 'x-auth-request-groups': 'ops' }
      const { headers } = echoed(await visitor.send(site, own))
      t.same([headers['x-auth-request-user'], headers['x-auth-request-groups']], [user.id, undefined])
      t.equal((await newVisitor().send(site, own)).status, 302)
    })

    await t.test('twenty parallel requests across an expiry sign nobody out, but a disabled user', async (t) => {
      const [few, many, disabled] = [
        await arrive(),
        await arrive(Array.from({ length: 80 }, () => newName('team'))),
        await arrive(),
      ]
      t.ok(many.visitor.jar(site).has('_oauth2_proxy_1'), 'many groups split the cookie')
      await k.app.userAdmin.disable(disabled.user.id, OPERATOR)
      await setTimeout((TOKEN_SECONDS + 1) * 1000)

      for (const { user, visitor } of [few, many]) {
        const before = new Map(visitor.jar(site))
        const pages = await Promise.all(Array.from({ length: 20 }, () => visitor.send(site + PAGE)))
        pages.push(await visitor.send(site + PAGE))
        t.same(
          pages.map((page) => echoed(page).headers['x-auth-request-user']),
          Array(21).fill(user.id),
        )
        t.same(
          [...before].filter(([cookie, value]) => visitor.jar(site).get(cookie) === value),
          [],
          'every part of the cookie was renewed',
        )
      }
      t.ok(isSignInPage(await disabled.visitor.open(site + PAGE)))
    })

    await t.test('signing out ends the session at Keyturn too', async (t) => {
      const { visitor } = await arrive()
      const page = await visitor.open(`${site}/oauth2/sign_out`)
      t.match(page, { status: 200, url: `${k.url}/oauth/logout?id_token_hint=ey` })
      t.ok(isSignInPage(await visitor.open(site + PAGE)))
    })
  })
}
