import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import t from 'tap'
import { LEGACY_PROVIDER } from '../../plugins/sessions/principal.ts'
import { onEnd, startApp } from '../support/app.ts'
import { freePort, needs } from '../support/programs.ts'
import { send, shipped, startNginx, startTraefik } from './proxies.ts'

const NAMES = ['X-Auth-Subject', 'X-Auth-Subject-Type', 'X-Auth-Provider', 'X-Auth-Assurance']

const PROXIES = {
  nginx: (t, addresses, port) =>
    startNginx(
      t,
      shipped('forward-auth/nginx.conf', { ...addresses, 'listen 80;': `listen 127.0.0.1:${port};` }),
      port,
    ),
  traefik: (t, addresses, port) => startTraefik(t, shipped('forward-auth/traefik.yml', addresses), port),
}

const forged = (names) => names.map((name) => [name, 'forged'])
const SMUGGLING = {
  'as they are': forged(NAMES),
  'in any case': forged(NAMES.flatMap((name) => [name.toLowerCase(), name.toUpperCase()])),
  twice: forged([...NAMES, ...NAMES]),
  'with underscores': forged(NAMES.flatMap((name) => [name.replaceAll('-', '_'), name.replace('h-', 'h_')])),
  'with dots': forged(NAMES.map((name) => name.replaceAll('-', '.'))),
  'under names that Keyturn does not send': forged(['X-Auth-Role', 'x-auth-email']),
  'named in Connection': [['Connection', `close, ${NAMES.join(', ')}`]],
  'sent and named in Connection': [...forged(NAMES), ...NAMES.map((name) => ['Connection', name.toLowerCase()])],
}

/** The service behind the proxy. It keeps each request, with every header that could be read as X-Auth-*. */
async function startUpstream(t) {
  const seen = []
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request
    const identity = Object.entries(headers).filter(([name]) => /^x.auth./.test(name))
    seen.push({ method, url, headers, identity: Object.fromEntries(identity), body: await text(request) })
    response.end('reached')
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onEnd(t, () => server.close().closeAllConnections())
  return { seen, port: server.address().port }
}

for (const [name, startProxy] of Object.entries(PROXIES)) {
  t.test(`behind ${name}`, needs(name), async (t) => {
    const keyturn = await startApp(t)
    const { app } = keyturn
    const checks = []
    app.server.on('request', ({ method, url, headers }) => checks.push({ method, url, headers }))
    await app.listen({ host: '127.0.0.1', port: 0 })
    const upstream = await startUpstream(t)
    const addresses = {
      '127.0.0.1:3000': `127.0.0.1:${app.server.address().port}`,
      '127.0.0.1:8080': `127.0.0.1:${upstream.port}`,
    }
    const { port } = await startProxy(t, addresses, await freePort())

    const user = await keyturn.signUp()
    const { accessToken } = await keyturn.signIn(user)
    const principal = (await keyturn.session(accessToken)).json()
    const identity = {
      'x-auth-subject': user.id,
      'x-auth-subject-type': 'user',
      'x-auth-provider': principal.provider,
      'x-auth-assurance': 'single_factor',
    }

    /** The answer, and as `arrived` what the upstream got, if anything. */
    async function visit(token, { headers = [], ...rest } = {}) {
      const bearer = token ? [['Authorization', `Bearer ${token}`]] : []
      const response = await send(port, { ...rest, headers: [...bearer, ...headers] })
      return { ...response, arrived: upstream.seen.pop() }
    }
    const refused = (t, { status, arrived }, expected, message) =>
      t.strictSame({ status, arrived }, { status: expected, arrived: undefined }, message)

    await t.test('a GET arrives with its subject', async (t) => {
      const { status, body, arrived } = await visit(accessToken, { path: '/things/1' })
      t.strictSame([status, body, arrived.url], [200, 'reached', '/things/1'])
      t.strictSame(arrived.identity, identity)
    })

    await t.test('a POST arrives with its subject and body, which Keyturn never sees', async (t) => {
      const body = JSON.stringify({ text: 'x'.repeat(100_000) })
      for (const framing of [
        ['Content-Length', String(body.length)],
        ['Transfer-Encoding', 'chunked'],
      ]) {
        const headers = [['Content-Type', 'application/json'], framing]
        const { arrived } = await visit(accessToken, { method: 'POST', headers, body })
        t.strictSame([arrived.method, arrived.headers['content-type']], ['POST', 'application/json'])
        t.ok(arrived.body === body, `the body is whole with ${framing[0]}`)
        t.strictSame(arrived.identity, identity)
        const check = checks.at(-1)
        t.equal(check.method, 'GET')
        t.notOk(check.headers['content-length'] ?? check.headers['transfer-encoding'])
      }
    })

    await t.test('no token and a bad token are refused', async (t) => {
      const response = await visit()
      refused(t, response, 401)
      t.match(response.headers['www-authenticate'], /^Bearer/)
      refused(t, await visit('nonsense'), 401)
      refused(t, await visit(undefined, { headers: Object.entries(identity) }), 401, 'whoever the client says it is')
    })

    await t.test('the request after a logout is refused', async (t) => {
      const session = await keyturn.signIn(user)
      t.equal((await visit(session.accessToken)).status, 200)
      await keyturn.post('/auth/logout', { refreshToken: session.refreshToken })
      refused(t, await visit(session.accessToken), 401)
    })

    for (const [how, headers] of Object.entries(SMUGGLING)) {
      await t.test(`X-Auth-* headers cannot be smuggled ${how}`, async (t) => {
        t.strictSame((await visit(accessToken, { headers })).arrived?.identity, identity)
      })
    }

    await t.test("the client's query goes to the upstream alone", async (t) => {
      for (const path of ['/?allow=nonsense', '/?allow=legacy&assurance=multi_factor', '/a%3Fallow=x?b=%20&b=2']) {
        t.equal((await visit(accessToken, { path })).arrived?.url, path)
        t.equal(checks.at(-1).url, '/auth/session?allow=user')
      }
    })

    await t.test('only native users are admitted, whatever the client asks for', async (t) => {
      // Only the check of these two tokens is stood in for. Admission is the real one.
      const others = {
        legacy: { ...principal, provider: LEGACY_PROVIDER },
        service: { ...principal, subject: { type: 'service', id: 'svc_test' }, assurance: 'service' },
      }
      const { authenticate } = app.authentication
      app.authentication.authenticate = async (token, ...rest) => others[token] ?? authenticate(token, ...rest)
      for (const kind of Object.keys(others)) {
        t.equal((await keyturn.session(kind, `?allow=${kind}`)).statusCode, 200, `Keyturn can admit ${kind}`)
        for (const path of ['/', `/?allow=${kind}`, `/?x=1&allow=user,${kind}`, `/%3Fallow=${kind}`]) {
          refused(t, await visit(kind, { path }), 403, `${kind} at ${path}`)
        }
      }
    })

    await t.test('the User-Agent reaches Keyturn, and cookies do not', async (t) => {
      const agent = 'Mozilla/5.0 (iPhone) Mobile'
      const { arrived } = await visit(accessToken, { headers: Object.entries({ 'User-Agent': agent, Cookie: 'a=1' }) })
      t.equal(checks.at(-1).headers['user-agent'], agent)
      t.equal(checks.at(-1).headers.cookie, undefined)
      t.equal(arrived.headers.cookie, 'a=1')
    })

    await t.test('nothing passes while Keyturn is down', async (t) => {
      await app.close()
      refused(t, await visit(accessToken), 500)
    })
  })
}

t.test('the Kubernetes files say what the tested ones say', async (t) => {
  const addresses = { 'keyturn.keyturn.svc.cluster.local': '127.0.0.1' }
  const options = (yaml) => yaml.match(/(?<=^ +)(address|trustForwardHeader|auth\w+): .*/gm)
  t.strictSame(
    options(shipped('forward-auth/kubernetes/traefik.yml', addresses)),
    options(shipped('forward-auth/traefik.yml')),
  )
  const ingress = shipped('forward-auth/kubernetes/ingress-nginx.yml', addresses)
  t.match(ingress, '/auth-url: http://127.0.0.1:3000/auth/session?allow=user\n')
  t.match(ingress, `/auth-response-headers: ${NAMES.join(',')}\n`)
})
