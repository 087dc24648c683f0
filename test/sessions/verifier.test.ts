import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import * as jose from 'jose'
import t from 'tap'
import { createVerifier } from '../../verifier.ts'
import { serviceToken } from '../support/admin.ts'
import { claimsOf, startApp } from '../support/app.ts'
import { give } from '../support/people.ts'
import { ROOT } from '../support/process.ts'
import { freePort } from '../support/programs.ts'

const port = await freePort()
const publicUrl = `http://127.0.0.1:${port}`
const jwksUrl = `${publicUrl}/.well-known/jwks.json`
const k = await startApp(t, { publicUrl })
await k.app.listen({ host: '127.0.0.1', port })
const { accessToken } = await k.signIn(await k.signUp())
const claims = claimsOf(accessToken)
const verify = createVerifier({ jwksUrl })

t.test('the JWKS address alone gives the principal that the session check gives', async (t) => {
  const principal = (await k.session(accessToken)).json()
  t.strictSame(await verify(accessToken), principal)
  t.strictSame(await verify(`Bearer ${accessToken}`), principal)
})

t.test('it admits native users alone unless told otherwise', async (t) => {
  const service = await k.app.accessTokens.sign({ ...claims, assurance: 'service' }, 900)
  await t.rejects(verify(service), { statusCode: 403 })
  t.equal((await verify(service, { allow: ['service'] })).subject.type, 'service')
  const strict = createVerifier({ jwksUrl, assurance: 'multi_factor' })
  await t.rejects(strict(accessToken, { allow: ['user'] }), { statusCode: 403, code: 'insufficient_assurance' })
})

t.test('a role is demanded of the token, and refused with the reason if the roles did not fit', async (t) => {
  const user = await k.signUp()
  await give(k, user.id, { groups: { staff: ['editor'] } })
  const editor = (await k.signIn(user)).accessToken
  const strict = createVerifier({ jwksUrl, role: 'editor' })
  t.hasStrict(await strict(editor), { roles: ['editor'], groups: ['staff'] })
  const missing = { statusCode: 403, code: 'missing_role' }
  await t.rejects(strict(accessToken, { allow: ['user'] }), missing)
  await t.rejects(strict(editor, { role: 'edit' }), missing)

  await give(k, user.id, { roles: ['editor', ...Array.from({ length: 40 }, (_, n) => String(n).padEnd(200, 'x'))] })
  const crowded = (await k.signIn(user)).accessToken
  t.hasStrict(await verify(crowded), { claimsOmitted: ['roles'] })
  const [omitted, lacking] = await Promise.all([crowded, accessToken].map((token) => strict(token).catch((e) => e)))
  t.match(omitted, missing)
  t.not(omitted.message, lacking.message)
})

t.test('a missing, altered, foreign or expired token is 401', async (t) => {
  const signed = [{ aud: 'another' }, { iss: 'another' }, { exp: claims.iat - 1 }].map((change) =>
    k.app.accessTokens.sign({ ...claims, ...change }, 900),
  )
  const stranger = await startApp(t, { publicUrl, authJwtSecret: 'the secret of some other installation' })
  const foreign = await stranger.app.accessTokens.sign(claims, 900)
  for (const token of [
    undefined,
    'garbage',
    accessToken.replace('.e', '.f'),
    foreign,
    ...(await Promise.all(signed)),
  ]) {
    await t.rejects(verify(token), { statusCode: 401, code: 'invalid_token' })
  }
})

t.test('a token has one spelling', async (t) => {
  const [start, last] = [accessToken.slice(0, -1), accessToken.at(-1)]
  const spareBitSet = start + String.fromCharCode(last.charCodeAt(0) + 1)
  for (const token of [`${accessToken}==`, `${accessToken}\n`, `${start} ${last}`, spareBitSet]) {
    await t.rejects(verify(token), { statusCode: 401, code: 'invalid_token' })
  }
})

t.test('keys that cannot be fetched are 503, never 401', async (t) => {
  const cutOff = createVerifier({ jwksUrl: `http://127.0.0.1:${await freePort()}/keys`, issuer: publicUrl })
  await t.rejects(cutOff(accessToken), { statusCode: 503 })
})

t.test("the samples in the docs admit a user's token, and refuse a service's", async (t) => {
  const { token: service } = await serviceToken(k, ['admin'])
  const AsyncFunction = (async () => {}).constructor
  for (const [page, result] of [
    ['reference/api.md', 'payload.sub'],
    ['guides/plugin.md', 'principal.subject.id'],
  ]) {
    const blocks = readFileSync(join(ROOT, 'docs', page), 'utf8').split(/^```.*$/m)
    const sample = blocks
      .find((block) => /^import .*(jwtVerify|createVerifier)/m.test(block))
      .replace(/^import (.*) from .*/gm, 'const $1 = modules')
      .replace(/http:\/\/localhost:3000|https:\/\/id\.example\.com/g, publicUrl)
    const compiled = AsyncFunction('modules', 'accessToken', 'request', `${sample}\nreturn ${result}`)
    const run = (token) =>
      compiled({ ...jose, createVerifier }, token, { headers: { authorization: `Bearer ${token}` } })
    t.equal(await run(accessToken), claims.sub, page)
    await t.rejects(run(service), page)
  }
})
