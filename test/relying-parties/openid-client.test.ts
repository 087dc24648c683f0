import { readdir, readFile } from 'node:fs/promises'
import { join } from 'node:path'
import Fastify from 'fastify'
import * as client from 'openid-client'
import t from 'tap'
import keyturn from '../../index.ts'
import { CALLBACK, newApplication } from '../oidc/rig.ts'
import {
  claimsOf,
  embeddedDir,
  newEmail,
  newStore,
  onEnd,
  PASSWORD,
  SECRETS,
  startApp,
  tempDir,
  tokenIn,
} from '../support/app.ts'
import { serveApp } from '../support/browser.ts'
import { eventually, keyturn as runCommand, serve } from '../support/process.ts'
import { freePort } from '../support/programs.ts'
import { newVisitor } from './visitor.ts'

const BYE = 'https://app.example.com/bye'
const scope = 'openid email profile'
const register = (k, more?) => newApplication(k, { postLogoutRedirectUris: [BYE], ...more })

// Without the second of these, the library trusts the connection and checks no signature.
const execute = [client.allowInsecureRequests, client.enableNonRepudiationChecks]
const discover = (issuer, { id, secret }, method?) =>
  client.discovery(new URL(issuer), id, secret, method?.(secret), { execute })

async function signIn(config, visitor, more = {}) {
  const [pkceCodeVerifier, state, nonce] = [client.randomPKCECodeVerifier(), client.randomState(), client.randomNonce()]
  const url = client.buildAuthorizationUrl(config, {
    ...{ redirect_uri: CALLBACK, scope, state, nonce, ...more },
    code_challenge: await client.calculatePKCECodeChallenge(pkceCodeVerifier),
    code_challenge_method: 'S256',
  })
  const checks = { pkceCodeVerifier, expectedState: state, expectedNonce: nonce, maxAge: more.max_age }
  return client.authorizationCodeGrant(config, await visitor.visit(url), checks)
}

async function signInAndOut(t, issuer, user, config) {
  const visitor = newVisitor(issuer, user)
  const first = await signIn(config, visitor)
  t.match(first.claims(), { iss: issuer, sub: user.id, email: user.email, email_verified: true })
  const tokens = await client.refreshTokenGrant(config, first.refresh_token)
  t.match(tokens.claims(), { sub: user.id, sid: first.claims().sid, auth_time: first.claims().auth_time })
  t.match(await client.fetchUserInfo(config, tokens.access_token, user.id), { email: user.email })
  await signIn(config, visitor, { prompt: 'none', max_age: 300 })
  t.equal(visitor.signIns, 1)

  const logout = client.buildEndSessionUrl(config, { id_token_hint: tokens.id_token, post_logout_redirect_uri: BYE })
  t.equal((await visitor.visit(logout)).href, BYE)
  await t.rejects(client.refreshTokenGrant(config, tokens.refresh_token), { error: 'invalid_grant' })
  await t.rejects(client.fetchUserInfo(config, tokens.access_token, user.id), {
    cause: [{ scheme: 'bearer', parameters: { error: 'invalid_token' } }],
  })
  await t.rejects(signIn(config, visitor, { prompt: 'none' }), { error: 'login_required' })
}

const k = await serveApp(t)

t.test('it signs in, refreshes and signs out with each kind of credential and key', async (t) => {
  const user = await k.signUp()
  for (const [method, columns] of [
    [client.ClientSecretPost, {}],
    [client.ClientSecretBasic, { idTokenAlg: 'ES256' }],
    [client.None, { isPublic: true, idTokenAlg: 'EdDSA' }],
  ]) {
    await signInAndOut(t, k.url, user, await discover(k.url, await register(k, columns), method))
  }
})

t.test('it asks for a new sign-in, introspects and revokes', async (t) => {
  const [user, config] = [await k.signUp(), await discover(k.url, await register(k))]
  const visitor = newVisitor(k.url, user)
  await signIn(config, visitor)
  const tokens = await signIn(config, visitor, { prompt: 'login' })
  t.equal(visitor.signIns, 2)
  t.match(await client.tokenIntrospection(config, tokens.access_token), { active: true, sub: user.id, scope: /email/ })
  await client.tokenRevocation(config, tokens.refresh_token)
  t.strictSame(await client.tokenIntrospection(config, tokens.access_token), { active: false })
})

t.test('it signs a device in', async (t) => {
  const [user, config] = [await k.signUp(), await discover(k.url, await register(k, { isPublic: true, device: true }))]
  const visitor = newVisitor(k.url, user)
  const token = await visitor.signIn()
  async function answered(approve) {
    const request = await client.initiateDeviceAuthorization(config, { scope })
    t.equal(request.verification_uri, `${k.url}/ui/device`)
    await visitor.post('/account/device', { userCode: request.user_code, approve }, token)
    return client.pollDeviceAuthorizationGrant(config, request)
  }
  const [tokens] = await Promise.all([answered(true), t.rejects(answered(false), { error: 'access_denied' })])
  t.match(tokens.claims(), { sub: user.id, email: user.email })
  t.equal((await client.refreshTokenGrant(config, tokens.refresh_token)).claims().sub, user.id)
})

t.test('it works under the prefix of a plugin', async (t) => {
  const [store, port] = [await newStore(t), await freePort()]
  const k = await startApp(t, store)
  const [user, application] = [await k.signUp(), await register(k)]
  await k.app.close()
  const publicUrl = `http://localhost:${port}`
  const host = Fastify({ pluginTimeout: 0 })
  onEnd(t, () => host.close())
  await host.register(keyturn, { ...SECRETS, ...store, publicUrl, prefix: '/id', mailDir: tempDir(t) })
  await host.listen({ host: '127.0.0.1', port })
  await signInAndOut(t, `${publicUrl}/id`, user, await discover(`${publicUrl}/id`, application))
})

t.test('it works on the embedded database with no settings, for an application made by command', async (t) => {
  const dataDir = await embeddedDir(t)
  const uris = ['--redirect-uri', CALLBACK, '--post-logout-redirect-uri', BYE]
  const created = await runCommand(['apps', 'create', 'wiki', ...uris, '--json'], { dataDir })
  const { clientId: id, clientSecret: secret } = JSON.parse(created.stdout)
  const server = await serve(t, { dataDir })

  const account = { email: newEmail(), password: PASSWORD }
  await server.post('/auth/register', account)
  const mails = join(dataDir, 'mail')
  const token = await eventually(async () => {
    const name = (await readdir(mails).catch(() => [])).find((name) => name.endsWith('.txt'))
    return name && tokenIn({ text: await readFile(join(mails, name), 'utf8') })
  })
  await server.post('/auth/verify-email', { token, password: PASSWORD })
  const { accessToken } = await (await server.post('/auth/login', account)).json()

  const issuer = `http://localhost:${server.port}`
  await signInAndOut(t, issuer, { ...account, id: claimsOf(accessToken).sub }, await discover(issuer, { id, secret }))
})
