import { generateKeyPairSync, randomBytes } from 'node:crypto'
import fc from 'fast-check'
import { URI } from 'otpauth'
import t from 'tap'
import { claimsOf, newEmail, OPERATOR, ORIGIN, PASSWORD, startApp } from '../support/app.ts'
import { addPasskey, freezeClock, newAuthenticator, PRESENT, withTotp } from '../support/factors.ts'

const k = await startApp(t)
const tick = freezeClock(t)
const status = async (response) => (await response).statusCode

async function withPasskey() {
  const user = await k.signUp()
  const { accessToken: token } = await k.signIn(user)
  return { user, token, passkey: await addPasskey(k, token) }
}

t.test('a passkey signs in by itself as multi-factor, even while the password is kept locked', async (t) => {
  const { user, passkey } = await withPasskey()
  t.match((await k.mailTo(user.email)).at(-1).subject, /passkey was added/)
  for (let i = 0; i < 15; i++) {
    await k.login({ ...user, password: 'wrong' })
    await passkey.signIn({ origin: 'https://evil.example' })
  }
  const { accessToken } = (await passkey.signIn()).json()
  t.hasStrict(claimsOf(accessToken), { sub: user.id, provider: 'passkey', assurance: 'multi_factor' })
  t.equal(await status(k.session(accessToken, '?assurance=multi_factor')), 200)
  await k.app.userAdmin.disable(user.id, OPERATOR)
  t.equal(await status(passkey.signIn()), 401)
})

t.test('it needs no TOTP code, and lifts the block on TOTP', async (t) => {
  const user = await withTotp(k)
  const passkey = await addPasskey(k, user.before.accessToken, { password: PASSWORD, code: user.code() })
  await k.query(`update keyturn.totp set failures = 100 where subject_id = '${user.id}'`)
  t.same(
    [await status(user.answer(user.code(1))), await status(passkey.signIn()), await status(user.answer(user.code(1)))],
    [401, 200, 200],
  )
})

t.test('an assertion that is wrong in any one way is refused', async (t) => {
  const { token, passkey } = await withPasskey()
  const other = await k.signIn(await k.signUp())
  const creation = (
    await k.post('/account/passkeys/options', { password: PASSWORD }, { token: other.accessToken })
  ).json()
  const faults = {
    'another origin': { origin: 'http://localhost:3001' },
    'another domain': { rpId: 'evil.example' },
    'no user verification': { flags: PRESENT },
    'another key': { key: generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey },
    'another user': { userHandle: creation.user.id },
    'a made-up challenge': { challenge: Buffer.concat([Buffer.alloc(6, 255), randomBytes(50)]).toString('base64url') },
    'a challenge for adding a passkey': { challenge: creation.challenge },
  }
  for (const [name, fault] of Object.entries(faults))
    t.match((await passkey.signIn(fault)).json(), { status: 401, code: 'invalid_passkey' }, name)

  const options = (await k.post('/auth/passkey/options')).json()
  const credential = passkey.authenticator.get(options)
  const respelt = passkey.authenticator.get({ ...options, challenge: `${options.challenge}=` })
  const results = []
  for (const shown of [credential, credential, respelt])
    results.push(await status(k.post('/auth/passkey', { credential: shown })))
  t.same(results, [200, 401, 401], 'a challenge works once')
  const late = await passkey.assertion()
  tick(21)
  t.equal(await status(k.post('/auth/passkey', { credential: late })), 401)
  tick(-21)
  t.same(
    [await status(passkey.signIn({ counter: 5 })), await status(passkey.signIn({ counter: 5 }))],
    [200, 401],
    'a clone',
  )
  t.ok((await k.get('/account/factors', { token })).json().passkeys[0].lastUsedAt)
})

t.test('a new passkey must answer this session’s challenge, once, with user verification', async (t) => {
  const user = await k.signUp()
  const [{ accessToken: token }, other] = [await k.signIn(user), await k.signIn(user)]
  t.equal(await status(k.post('/account/passkeys/options', { password: 'wrong' }, { token })), 403)
  const options = (await k.post('/account/passkeys/options', { password: PASSWORD }, { token })).json()
  const add = (changes, as = token) =>
    k.post('/account/passkeys', { credential: newAuthenticator().create(options, changes) }, { token: as })
  const chain = { fmt: 'packed', attStmt: new Map([['x5c', [new Uint8Array(8)]]]) }
  t.match((await add(chain)).json(), { status: 400, detail: /without an attestation certificate/ })
  const refused = [
    await add({ flags: PRESENT }),
    await add({ origin: 'https://evil.example' }),
    await add({}, other.accessToken),
  ]
  t.same(
    [...refused, await add(), await add()].map(({ statusCode }) => statusCode),
    [400, 400, 400, 200, 400],
  )
})

async function enrolment() {
  const { accessToken: token } = await k.signIn(await k.signUp())
  const options = (await k.post('/account/passkeys/options', { password: PASSWORD }, { token })).json()
  const add = (changes) =>
    status(k.post('/account/passkeys', { credential: newAuthenticator().create(options, changes) }, { token }))
  return { options, add }
}

t.test('a ceremony in a frame counts only under an allowed origin', async (t) => {
  const { passkey } = await withPasskey()
  const topOrigin = 'https://other.example'
  for (const [framing, expected] of [
    [{ crossOrigin: true, topOrigin }, [400, 401]],
    [{ topOrigin }, [400, 401]],
    [{ crossOrigin: true }, [400, 401]],
    [{ crossOrigin: true, topOrigin: ORIGIN }, [200, 200]],
    [{ crossOrigin: false }, [200, 200]],
  ]) {
    const { add } = await enrolment()
    t.same([await add({ framing }), await status(passkey.signIn({ framing }))], expected, JSON.stringify(framing))
  }
})

t.test('a challenge counts only as it was spelt', async (t) => {
  const { passkey } = await withPasskey()
  const { challenge } = (await k.post('/auth/passkey/options')).json()
  t.equal(await status(passkey.signIn({ challenge: `${challenge}=` })), 401)
  t.equal(await status(passkey.signIn({ challenge })), 200)
})

t.test('a new passkey has an algorithm that was offered, and attests with that one', async (t) => {
  const { options, add } = await enrolment()
  t.same(
    options.pubKeyCredParams.map(({ alg }) => alg),
    [-8, -7, -257],
  )
  t.equal(await (await enrolment()).add({ alg: -65535 }), 400, 'RSA with SHA-1')
  t.equal(await (await enrolment()).add({ fmt: 'packed', selfAttestedAs: -257 }), 400)
  t.equal(await add({ fmt: 'packed', selfAttestedAs: -7 }), 200)
})

t.test('both ceremonies give a person as long as the challenge lasts', async (t) => {
  const request = (await k.post('/auth/passkey/options')).json()
  t.same([(await enrolment()).options.timeout, request.timeout], [600_000, 600_000])
})

t.test('its owner alone names and removes it, and its sessions end with it', async (t) => {
  const { token: weak, passkey } = await withPasskey()
  const { accessToken: token } = (await passkey.signIn()).json()
  const url = `/account/passkeys/${passkey.id}`
  const { accessToken: stranger } = await k.signIn(await k.signUp())
  t.equal(await status(k.request('PATCH', url, { name: 'Mine' }, { token: stranger })), 404)
  t.equal(await status(k.post(`${url}/remove`, { password: PASSWORD }, { token: stranger })), 404)
  await k.request('PATCH', url, { name: ' Work laptop ' }, { token })
  t.match((await k.get('/account/factors', { token })).json().passkeys, [{ id: passkey.id, name: /^Work laptop$/ }])
  t.match((await k.post(`${url}/remove`, { password: PASSWORD }, { token: weak })).json(), {
    code: 'fresh_proof_required',
  })
  t.equal(await status(k.post(`${url}/remove`, { password: PASSWORD }, { token })), 204)
  t.same(
    [await status(passkey.signIn()), await status(k.session(token)), await status(k.session(weak))],
    [401, 401, 200],
  )
})

t.test('a reset suspends each passkey until the owner confirms it with the new password', async (t) => {
  const { user, passkey: own } = await withPasskey()
  const thiefs = await addPasskey(k, (await own.signIn()).json().accessToken)
  const password = 'what the owner chose at the reset'
  const { verifyAssertion } = k.app.webauthn
  k.app.webauthn.verifyAssertion = async (...args) => {
    k.app.webauthn.verifyAssertion = verifyAssertion
    await k.post('/auth/reset-password', { token: await k.resetToken(user.email), password })
    return verifyAssertion(...args)
  }
  t.equal(await status(thiefs.signIn()), 401, 'also one that is signing in at that moment')
  t.same([await status(own.signIn()), await status(thiefs.signIn())], [401, 401])

  const { accessToken: token } = await k.signIn({ ...user, password })
  t.equal(await status(k.post(`/account/passkeys/${own.id}/confirm`, { password: PASSWORD }, { token })), 403)
  t.equal(await status(k.post(`/account/passkeys/${own.id}/confirm`, { password }, { token })), 204)
  t.same([await status(own.signIn()), await status(thiefs.signIn())], [200, 401])
  t.equal(await status(k.post(`/account/passkeys/${thiefs.id}/remove`, { password }, { token })), 204)
  await k.app.userAdmin['clear-factors'](user.id, OPERATOR)
  t.equal(await status(own.signIn()), 401)
})

t.test('a malformed credential is a 4xx', async (t) => {
  const { passkey } = await withPasskey()
  const { accessToken: token } = await k.signIn(await k.signUp())
  const options = (await k.post('/account/passkeys/options', { password: PASSWORD }, { token })).json()
  const good = { '/auth/passkey': await passkey.assertion(), '/account/passkeys': newAuthenticator().create(options) }
  const junk = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.uint8Array().map((bytes) => Buffer.from(bytes).toString('base64url')),
  )
  for (const [url, credential] of Object.entries(good)) {
    const fields = Object.keys(credential.response).filter((field) => field !== 'transports')
    const property = fc.asyncProperty(fc.constantFrom(...fields), junk, async (field, value) => {
      const spoilt = { ...credential, response: { ...credential.response, [field]: value } }
      const { statusCode } = await k.post(url, { credential: spoilt }, { token })
      return statusCode >= 400 && statusCode < 500
    })
    await t.resolves(fc.assert(property, { seed: 1, numRuns: 100 }))
  }
})

t.test('the password alone neither moves nor deletes an account that has a factor', async (t) => {
  const { token: weak, passkey } = await withPasskey()
  const { accessToken: strong } = (await passkey.signIn()).json()
  for (const [url, success] of [
    ['/account/email', 202],
    ['/account/delete', 204],
  ]) {
    const body = { email: newEmail(), password: PASSWORD }
    t.match((await k.post(url, body, { token: weak })).json(), { code: 'fresh_proof_required' })
    t.equal(await status(k.post(url, body, { token: strong })), success)
  }
})

t.test('proof given before a factor was added, or without it, gains no factor afterwards', async (t) => {
  const proof = { password: PASSWORD }
  const { user, passkey } = await withPasskey()
  await k.post('/auth/reset-password', { token: await k.resetToken(user.email), ...proof })
  const thief = { token: (await k.signIn(user)).accessToken }
  const options = (await k.post('/account/passkeys/options', proof, thief)).json()
  await withTotp(k, user)
  t.equal(await status(k.post('/account/passkeys', { credential: newAuthenticator().create(options) }, thief)), 400)
  t.match((await k.post(`/account/passkeys/${passkey.id}/confirm`, proof, thief)).json(), {
    code: 'fresh_proof_required',
  })

  const other = await k.signUp()
  const early = { token: (await k.signIn(other)).accessToken }
  const { uri } = (await k.post('/account/totp', proof, early)).json()
  await addPasskey(k, (await k.signIn(other)).accessToken)
  t.equal(await status(k.post('/account/totp/confirm', { code: URI.parse(uri).generate() }, early)), 409)
})
