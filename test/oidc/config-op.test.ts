// A counterpart to the one module of the OpenID Foundation's Config OP plan: see docs/internals/openid-conformance.md.
// Sections are those of OpenID Connect Discovery.
import { importJWK } from 'jose'
import t from 'tap'
import { claimsOf, startApp } from '../support/app.ts'
import { newApplication, newBrowser } from './rig.ts'

const ISSUER = 'https://auth.example.com'

t.test('oidcc-discovery-endpoint-verification', async (t) => {
  const k = await startApp(t, { publicUrl: ISSUER })
  const app = await newApplication(k)
  const answer = await k.get('/.well-known/openid-configuration')
  const metadata = answer.json()
  const browser = await newBrowser(k, await k.signUp())

  t.test('§4: the document is JSON, has no empty list, and names the issuer of the ID tokens', async (t) => {
    t.equal(answer.statusCode, 200)
    t.match(answer.headers['content-type'], /^application\/json/)
    for (const [name, value] of Object.entries(metadata)) t.ok(value !== null && value.length !== 0, name)
    t.same([metadata.issuer, claimsOf((await app.signIn(browser)).id_token).iss], [ISSUER, ISSUER])
  })

  t.test('§3: the required endpoints are there, and every endpoint is on https and answers', async (t) => {
    t.hasProps(metadata, ['authorization_endpoint', 'token_endpoint', 'userinfo_endpoint', 'jwks_uri'])
    for (const [name, url] of Object.entries(metadata).filter(([name]) => /_(endpoint|uri)$/.test(name))) {
      t.ok(url.startsWith(`${ISSUER}/`), name)
      const { statusCode } = await k.request(name === 'jwks_uri' ? 'GET' : 'POST', new URL(url).pathname)
      t.ok([200, 303, 400, 401].includes(statusCode), `${name}: ${statusCode}`)
    }
  })

  t.test('§3: it has the required values, and overrides each default that would be untrue', async (t) => {
    t.same([metadata.response_types_supported, metadata.subject_types_supported], [['code'], ['public']])
    const has = (name, value) => metadata[`${name}_supported`].includes(value)
    t.ok(has('id_token_signing_alg_values', 'RS256'))
    t.notOk(has('id_token_signing_alg_values', 'none'), 'so oidcc-idtoken-unsigned does not apply')
    t.same([has('grant_types', 'authorization_code'), has('grant_types', 'implicit')], [true, false])
    t.ok(has('scopes', 'openid') && has('claims', 'sub') && has('token_endpoint_auth_methods', 'client_secret_basic'))
    for (const name of ['claims', 'request', 'request_uri']) t.equal(metadata[`${name}_parameter_supported`], false)
  })

  t.test('§3: each scope, response mode and algorithm that it names works', async (t) => {
    const scope = metadata.scopes_supported.join(' ')
    const tokens = await app.signIn(browser, { scope, nonce: 'n' })
    const unnamed = Object.keys(claimsOf(tokens.id_token)).filter((name) => !metadata.claims_supported.includes(name))
    t.same([tokens.scope, unnamed], [scope, []])
    const carriers = { query: /\?code=/, fragment: /#code=/, form_post: /name="code"/ }
    for (const mode of metadata.response_modes_supported) {
      const { headers, body } = await browser.send('GET', app.url({ response_mode: mode }))
      t.ok(carriers[mode].test(headers.location ?? body), mode)
    }
    for (const alg of metadata.id_token_signing_alg_values_supported) {
      const { id_token } = await (await newApplication(k, { idTokenAlg: alg })).signIn(browser)
      t.equal(JSON.parse(Buffer.from(id_token.split('.')[0], 'base64url').toString()).alg, alg)
    }
  })

  t.test('§3: the keys are valid and public, and their ids differ', async (t) => {
    const { keys } = (await k.get(new URL(metadata.jwks_uri).pathname)).json()
    t.equal(new Set(keys.map(({ kid }) => kid)).size, keys.length)
    for (const key of keys) {
      t.match(key, { kid: /^[\w-]+$/, use: 'sig' })
      t.equal((await importJWK(key)).type, 'public')
      t.notOk(['d', 'p', 'q', 'dp', 'dq', 'qi', 'k'].some((name) => name in key))
    }
    t.ok(Buffer.from(keys.find(({ alg }) => alg === 'RS256').n, 'base64url').length * 8 >= 2048)
  })
})
