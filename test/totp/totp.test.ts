import { execFileSync } from 'node:child_process'
import { sql } from 'drizzle-orm'
import { Secret, URI } from 'otpauth'
import t from 'tap'
import { loadTotp } from '../../plugins/totp/one-time-codes.ts'
import { startPair, statuses } from '../races/pair.ts'
import { claimsOf, OPERATOR, PASSWORD, SECRETS, startApp } from '../support/app.ts'
import { addPasskey, freezeClock, withTotp } from '../support/factors.ts'
import { needs, needsPostgres } from '../support/programs.ts'

const routes = []
const k = await startApp(t, { prepare: (app) => app.addHook('onRoute', (route) => void routes.push(route)) })
const tick = freezeClock(t)
const status = async (response) => (await response).statusCode
const mailCount = async (user, subject) =>
  (await k.mailTo(user.email)).filter((mail) => subject.test(mail.subject)).length
const reset = async (user) =>
  k.post('/auth/reset-password', { token: await k.resetToken(user.email), password: PASSWORD })

t.test('the vectors of RFC 6238 pass', async (t) => {
  const { stepOf } = await loadTotp()
  const vectors = {
    59: ['94287082', '46119246', '90693936'],
    1111111109: ['07081804', '68084774', '25091201'],
    1111111111: ['14050471', '67062674', '99943326'],
    1234567890: ['89005924', '91819424', '93441116'],
    2000000000: ['69279037', '90698825', '38618901'],
    20000000000: ['65353130', '77737706', '47863826'],
  }
  for (const [time, codes] of Object.entries(vectors)) {
    for (const [index, [algorithm, length]] of Object.entries({ SHA1: 20, SHA256: 32, SHA512: 64 }).entries()) {
      const key = { secret: Buffer.alloc(length, '1234567890'), algorithm, digits: 8, period: 30 }
      t.equal(stepOf(key, codes[index], time * 1000), Math.floor(time / 30))
    }
  }
})

t.test('a code from oathtool signs in', needs('oathtool'), async (t) => {
  const user = await withTotp(k)
  const secret = new URL(user.uri).searchParams.get('secret')
  const code = execFileSync('oathtool', ['--totp', '--base32', '--now', `@${Date.now() / 1000}`, secret])
  t.equal(await status(user.answer(String(code))), 200)
})

t.test('only a session that showed the code is multi-factor, and stays so', async (t) => {
  const user = await withTotp(k)
  t.equal(await mailCount(user, /authenticator app was added/), 1)
  const login = await k.login(user)
  t.match(login.json(), { status: 403, code: 'second_factor_required', challenge: /^[\w-]{43}$/ })
  const strong = (await user.answer(user.code().replace(/^.../, ' $& - '), login.json().challenge)).json()
  t.hasStrict(claimsOf(strong.accessToken), { assurance: 'multi_factor', amr: ['pwd', 'otp', 'mfa'] })
  for (const [session, expected] of [
    [user.before, 403],
    [strong, 200],
  ]) {
    const refreshed = (await k.refresh(session.refreshToken)).json()
    for (const { accessToken } of [session, refreshed])
      t.equal(await status(k.session(accessToken, '?assurance=multi_factor')), expected)
  }
})

t.test('no route gives a token for a TOTP account on the password alone', async (t) => {
  const user = await withTotp(k)
  const sessions = async () => (await k.dump()).sessions.length
  const before = await sessions()
  const open = routes.filter(({ method, config }) => method === 'POST' && config.access === 'public')
  t.ok(open.length >= 14)
  for (const { url } of open) {
    const challenge = await user.challenge()
    const token = url.endsWith('reset-password') ? await k.resetToken(user.email) : challenge
    const body = {
      email: user.email,
      password: PASSWORD,
      challenge,
      token,
      refreshToken: challenge,
      code: PASSWORD,
      amr: ['mfa'],
      assurance: 'multi_factor',
    }
    const form = (grant_type) =>
      String(
        new URLSearchParams({
          grant_type,
          username: user.email,
          password: PASSWORD,
          client_id: user.id,
          client_secret: PASSWORD,
        }),
      )
    const asForm = { headers: { 'content-type': 'application/x-www-form-urlencoded' } }
    const responses = [
      await k.post(url, body),
      await k.post(url, { ...body, code: '', credential: { id: challenge, response: {} } }),
      await k.post(url, form('password'), asForm),
      await k.post(url, form('client_credentials'), asForm),
      await k.session(challenge),
    ]
    t.same(
      responses.filter(({ body, cookies, statusCode }) => /eyJ/.test(body) || cookies.length > 0 || statusCode >= 500),
      [],
      url,
    )
  }
  t.equal(await sessions(), before)
  t.match((await k.login(user)).json(), { code: 'second_factor_required' }, 'the reset neither removed nor skipped it')
})

t.test('a code works once, and one step either side', async (t) => {
  const user = await withTotp(k)
  t.equal(await status(user.answer(user.code(-1))), 401, 'the code that confirmed the set-up is spent')
  tick(3)
  const results = []
  for (const offset of [-2, 2, -1, -1, 0, 1, 0]) results.push(await status(user.answer(user.code(offset))))
  t.same(results, [401, 401, 200, 401, 200, 200, 401])
  for (const code of ['', '12345', 'abcdef', '1'.repeat(5000)])
    t.match((await user.answer(code)).json(), { status: 401, field: 'code' })
})

t.test('a challenge needs the right password on an open account, works once, and dies early', async (t) => {
  const user = await withTotp(k)
  const [first, second] = user.recoveryCodes
  const ends = {
    use: (challenge) => user.answer(first, challenge),
    time: () => k.passTime(301),
    reset: () => reset(user),
    disable: () => k.app.userAdmin.disable(user.id, OPERATOR).then(() => k.app.userAdmin.enable(user.id, OPERATOR)),
  }
  for (const [name, end] of Object.entries(ends)) {
    const challenge = await user.challenge()
    await end(challenge)
    t.match((await user.answer(second, challenge)).json(), { status: 401, code: 'invalid_challenge' }, name)
  }
  t.equal(await status(user.answer(second)), 200, 'none of those spent the code')
  for (let i = 0; i < 5; i++) t.equal(await user.challenge('wrong'), undefined)
  t.equal(await user.challenge(), undefined)
})

t.test('guesses have a ladder of their own, which the right password does not clear', async (t) => {
  const user = await withTotp(k)
  for (let i = 0; i < 5; i++) await user.answer(user.wrong())
  t.match((await user.answer(user.code())).json(), { code: 'invalid_code' })
  await k.passTime(31)
  t.equal(await status(user.answer(user.code())), 200)
})

t.test('wrong codes in a row outlast time and a reset: the owner is mailed at 10, and at 100 TOTP stops', async (t) => {
  const user = await withTotp(k)
  async function fail(times) {
    for (let left = times; left > 0; left -= 5) {
      const challenge = await user.challenge()
      for (let i = 0; i < Math.min(left, 5); i++) await user.answer(user.wrong(), challenge)
      await k.passTime(901)
    }
    await reset(user)
    tick()
  }
  await fail(9)
  t.equal(await mailCount(user, /wrong codes/), 0)
  await fail(1)
  t.equal(await mailCount(user, /wrong codes/), 1)
  await fail(89)
  t.equal(await status(user.answer(user.code())), 200)
  for (const lift of [() => user.answer(user.recoveryCodes[0]), () => k.app.userAdmin.unlock(user.id, OPERATOR)]) {
    await fail(100)
    t.equal(await status(user.answer(user.code())), 401)
    t.match((await k.app.diagnosis.report(user.id)).obstacles, [{ code: 'totp_blocked' }])
    await lift()
    t.equal(await status(user.answer(user.code())), 200)
  }
})

t.test('ten recovery codes work once each, are replaceable, and like the secret are stored unreadable', async (t) => {
  const user = await withTotp(k)
  const [first, second] = user.recoveryCodes
  t.equal(new Set(user.recoveryCodes).size, 10)
  const stored = JSON.stringify([await k.dump(), k.logs]).toLowerCase()
  const secrets = [user.secret, Secret.fromBase32(user.secret).hex, first, first.replaceAll('-', '')]
  t.same(
    secrets.filter((secret) => stored.includes(secret.toLowerCase())),
    [],
  )

  const { accessToken: token } = (await user.answer(first.toUpperCase().replaceAll('-', ' '))).json()
  t.equal(await status(user.answer(first)), 401)
  t.equal(await status((await withTotp(k)).answer(second)), 401, 'nor for another account')
  t.equal(await mailCount(user, /recovery code .* was used/), 1)
  t.hasStrict((await k.get('/account/factors', { token })).json(), { totp: true, recoveryCodesLeft: 9 })
  const { recoveryCodes } = (await k.post('/account/recovery-codes', { password: PASSWORD }, { token })).json()
  t.same([await status(user.answer(second)), await status(user.answer(recoveryCodes[0]))], [401, 200])
})

t.test('a change of factors needs fresh proof at the highest assurance, and sends a notice', async (t) => {
  const user = await withTotp(k)
  const stale = (await user.answer(user.code())).json().accessToken
  tick(11)
  const refusal = async (url, token, proof) => (await k.post(`/account/${url}`, proof, { token })).json().code
  for (const url of ['totp', 'totp/remove', 'recovery-codes', 'passkeys/options']) {
    for (const token of [user.before.accessToken, stale])
      t.equal(await refusal(url, token, { password: PASSWORD }), 'fresh_proof_required')
    t.equal(await refusal(url, stale, { password: 'wrong', code: user.code() }), 'wrong_password')
    t.equal(await refusal(url, stale, { password: PASSWORD, code: user.wrong() }), 'wrong_code')
  }
  t.equal(
    await status(k.post('/account/totp/remove', { password: PASSWORD, code: user.code() }, { token: stale })),
    204,
  )
  t.equal(await mailCount(user, /second factors .* changed/), 1)
  t.equal(claimsOf((await k.signIn(user)).accessToken).assurance, 'single_factor')
})

t.test('a set-up begun on the password alone ends when a passkey is added or the password changes', async (t) => {
  const changes = [
    (token) => addPasskey(k, token),
    (token) => k.post('/account/password', { currentPassword: PASSWORD, newPassword: `new ${PASSWORD}` }, { token }),
  ]
  for (const change of changes) {
    const { accessToken: token } = await k.signIn(await k.signUp())
    const { uri } = (await k.post('/account/totp', { password: PASSWORD }, { token })).json()
    await change(token)
    t.equal(await status(k.post('/account/totp/confirm', { code: URI.parse(uri).generate() }, { token })), 409)
  }
})

t.test('an unconfirmed set-up changes nothing, belongs to its session, and needs a verified address', async (t) => {
  const user = await k.signUp()
  const [mine, other] = [await k.signIn(user), await k.signIn(user)]
  const post = (url, body, { accessToken }) => k.post(`/account/${url}`, body, { token: accessToken })
  const { uri } = (await post('totp', { password: PASSWORD }, mine)).json()
  t.equal(await status(k.login(user)), 200)
  const code = URI.parse(uri).generate()
  t.equal(await status(post('totp/confirm', { code }, other)), 409)
  await k.passTime(901)
  t.equal(await status(post('totp/confirm', { code }, mine)), 409)
  await k.query(sql`update keyturn.accounts set email_verified = false where subject_id = ${user.id}`)
  for (const url of ['totp', 'passkeys/options'])
    t.equal((await post(url, { password: PASSWORD }, mine)).json().code, 'email_not_verified')
})

t.test('an operator can clear the factors, and deleting the account takes them along', async (t) => {
  const [cleared, deleted] = [await withTotp(k), await withTotp(k)]
  const lostPhone = (await cleared.answer(cleared.code())).json()
  await k.app.userAdmin['clear-factors'](cleared.email, OPERATOR)
  t.equal(await status(k.refresh(lostPhone.refreshToken)), 401)
  await k.app.userAdmin.delete(deleted.email, OPERATOR)
  t.equal(await status(k.login(cleared)), 200)
  t.match(await k.events('factors_cleared'), [{ subject_id: cleared.id, actor: 'cli' }])
  const { totp, recovery_codes } = await k.dump()
  t.notMatch([...totp, ...recovery_codes].join(), new RegExp(`${cleared.id}|${deleted.id}`))
})

t.test(
  'factors survive a change of every secret, the encryption key by way of re-encryption',
  needsPostgres,
  async (t) => {
    const old = await startApp(t)
    const user = await withTotp(old)
    const changed = {
      authJwtSecret: 'j'.repeat(32),
      authTokenPepper: 'p'.repeat(32),
      authEncryptionKey: 'e'.repeat(32),
    }
    const during = await startApp(t, { beside: old, ...changed, authEncryptionKeyPrevious: SECRETS.authEncryptionKey })
    const after = await startApp(t, { beside: old, ...changed })
    const signIn = async (code) =>
      status(after.post('/auth/second-factor', { challenge: (await after.login(user)).json().challenge, code }))
    t.equal(await signIn(user.code()), 503)
    t.same(await after.app.reencryption.run(OPERATOR), { reencrypted: 0, current: 0, unreadable: 2 })
    t.same(await during.app.reencryption.run(OPERATOR), { reencrypted: 2, current: 0, unreadable: 0 })
    t.same([await signIn(user.code()), await signIn(user.recoveryCodes[0])], [200, 200])
    t.match((await after.mailTo(user.email))[1].subject, /authenticator app was added/)
  },
)

t.test('of 20 parallel uses of one code on two instances, one wins', needsPostgres, async (t) => {
  const { a, atOnce } = await startPair(t)
  for (let round = 0; round < 5; round++) {
    for (const kind of ['totp', 'recovery']) {
      const user = await withTotp(a)
      const code = kind === 'totp' ? user.code() : user.recoveryCodes[0]
      const challenges = await atOnce(20, () => user.challenge())
      const uses = await atOnce(20, (replica, i) =>
        replica.post('/auth/second-factor', { challenge: challenges[i], code }),
      )
      t.same(statuses(uses), { 200: 1, 401: 19 }, kind)
    }
    const user = await withTotp(a)
    const challenge = await user.challenge()
    const uses = await atOnce(10, (replica, i) =>
      replica.post('/auth/second-factor', { challenge, code: user.recoveryCodes[i] }),
    )
    t.same(statuses(uses), { 200: 1, 401: 9 }, 'one challenge with ten good codes')
  }
})
