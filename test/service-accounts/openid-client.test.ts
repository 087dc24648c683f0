import formbody from '@fastify/formbody'
import Fastify from 'fastify'
import * as client from 'openid-client'
import t from 'tap'
import keyturn from '../../index.ts'
import { createVerifier } from '../../verifier.ts'
import { PANEL_SECRET, panelToken, writeStore } from '../legacy-panel/panel.ts'
import { newStore, OPERATOR, onEnd, SECRETS, startApp, tempDir } from '../support/app.ts'
import { freePort } from '../support/programs.ts'
import { services } from './services.ts'

const METHODS = [client.ClientSecretBasic, client.ClientSecretPost]
const discover = (issuer, { clientId, clientSecret }, method) =>
  client.discovery(new URL(issuer), clientId, undefined, method(clientSecret), {
    algorithm: 'oauth2',
    execute: [client.allowInsecureRequests],
  })

t.test('openid-client discovers, gets tokens and sees a disable made on another instance', async (t) => {
  const port = await freePort()
  const publicUrl = `http://127.0.0.1:${port}`
  const k = await startApp(t, { publicUrl })
  // The embedded store has no second instance.
  const other = k.app.db.embedded ? k : await startApp(t, { publicUrl, beside: k })
  await k.app.listen({ host: '127.0.0.1', port })
  const gateway = await services(k).create()
  const verify = createVerifier({ jwksUrl: `${publicUrl}/.well-known/jwks.json` })

  for (const method of METHODS) {
    const service = await services(other).create('read', 'write')
    const config = await discover(publicUrl, service, method)
    const asGateway = await discover(publicUrl, gateway, method)
    const { access_token: token } = await client.clientCredentialsGrant(config, { scope: 'read' })
    t.match(await client.tokenIntrospection(asGateway, token), {
      active: true,
      client_id: service.clientId,
      scope: 'read',
    })
    await t.rejects(verify(token), { statusCode: 403 })
    t.strictSame((await verify(token, { allow: ['service'] })).scopes, ['read'])

    await other.app.serviceAccounts.setStatus(service.name, 'disabled', OPERATOR)
    t.strictSame(await client.tokenIntrospection(asGateway, token), { active: false })
    await t.rejects(client.clientCredentialsGrant(config), { status: 401 })
  }
})

t.test('it does so under a prefix too, in a host that parses forms itself', async (t) => {
  const store = await newStore(t)
  const k = await startApp(t, store)
  const service = await services(k).create('read')
  await k.app.close()

  const port = await freePort()
  const publicUrl = `http://127.0.0.1:${port}`
  const host = Fastify({ pluginTimeout: 0 })
  onEnd(t, () => host.close())
  await host.register(formbody)
  await host.register(keyturn, { ...SECRETS, ...store, publicUrl, prefix: '/id', mailDir: tempDir(t) })
  host.post('/form', (request) => request.body)
  host.get('/users-only', { onRequest: host.keyturn.guard() }, () => 'in')
  await host.listen({ host: '127.0.0.1', port })

  const config = await discover(`${publicUrl}/id`, service, client.ClientSecretBasic)
  const { access_token: token } = await client.clientCredentialsGrant(config)
  t.match(await client.tokenIntrospection(config, token), { active: true, iss: `${publicUrl}/id` })
  t.equal((await host.inject('/id/.well-known/oauth-authorization-server')).json().issuer, `${publicUrl}/id`)
  t.equal((await host.inject({ url: '/users-only', headers: { authorization: `Bearer ${token}` } })).statusCode, 403)
  const echoed = await fetch(`${publicUrl}/form`, { method: 'POST', body: new URLSearchParams('a=1&a=2') })
  t.same(await echoed.json(), { a: ['1', '2'] })
})

t.test('a live legacy token is inactive, and may not introspect', async (t) => {
  const token = panelToken()
  const legacyPanelStore = `${tempDir(t)}/auth.json`
  writeStore(legacyPanelStore, { token })
  const k = await startApp(t, { legacyPanelStore, legacyPanelJwtSecret: PANEL_SECRET })
  const s = services(k)
  t.equal((await k.session(token, '?allow=legacy')).statusCode, 200)
  t.strictSame((await s.introspect(await s.create(), token)).json(), { active: false })
  t.equal((await s.form('introspect', { token }, `Bearer ${token}`)).statusCode, 401)
})
