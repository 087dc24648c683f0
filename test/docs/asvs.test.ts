// What docs/reference/asvs.md needs shown and no other test shows.
import { createPrivateKey, generateKeyPairSync, scryptSync } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { decodeProtectedHeader, SignJWT } from 'jose'
import t from 'tap'
import { claimsOf, newEmail, OPERATOR, ORIGIN, PASSWORD, SECRETS, startApp } from '../support/app.ts'
import { withTotp } from '../support/factors.ts'
import { ROOT } from '../support/process.ts'

const k = await startApp(t, { productName: 'Acme Café' })
const read = (path) => readFileSync(join(ROOT, path), 'utf8')
const alive = async ({ accessToken }) => (await k.session(accessToken)).statusCode === 200

t.test('every test that docs/reference/asvs.md names exists, and each met requirement has evidence', async (t) => {
  const page = read('docs/reference/asvs.md')
  const cited = [...page.matchAll(/`(test\/[^`]+)` “([^”]+)”/g)]
  t.equal(cited.length, page.split('“').length - 1, 'each name follows its file')
  for (const [, file, name] of cited) {
    const names = [...read(file).matchAll(/t\.test\(\s*(['"`])(.+?)\1/g)].map((match) => match[2])
    t.ok(names.includes(name), `${file}: ${name}`)
  }
  const rows = page.split('\n').filter((line) => /^\| \d+\.\d/.test(line))
  const having = (status) => rows.filter((row) => row.includes(`| ${status} |`))
  for (const row of having('Met')) t.match(row, /“|\]\(/)
  const [met, notMet, moot] = ['Met', '**Not met**', 'Not applicable'].map((status) => having(status).length)
  t.match(page, `Of ${rows.length} requirements, ${met} are met, ${notMet} are not met and ${moot} do not apply.`)
})

t.test('registering, changing and resetting refuse short and common passwords and the site’s names', async (t) => {
  const user = await k.signUp()
  const { accessToken } = await k.signIn(user)
  const token = await k.resetToken(user.email)
  const common = read('plugins/password/common-passwords.txt').trim().split(/\r?\n/)
  t.ok(common.filter((password) => password.length >= 12).length >= 3000)
  for (const [password, detail] of [
    ['elevenchars', /at least 12/],
    [common[2999], /most common/],
    ['Keyturn-2030!', /name of this site/],
    ['keyturnKEYTURN', /name of this site/],
    ['acme cafe\u0301 2030', /name of this site/],
    ['localhost:3000', /name of this site/],
  ]) {
    for (const response of [
      await k.post('/auth/register', { email: newEmail(), password }),
      await k.post('/account/password', { currentPassword: PASSWORD, newPassword: password }, { token: accessToken }),
      await k.post('/auth/reset-password', { token, password }),
    ]) {
      t.match(response.json(), { code: 'password_refused', detail }, password)
    }
  }
})

t.test('no kind of character is required, and a password does not expire', async (t) => {
  for (const password of ['onlylowercaseletters', '730194628553017', '§§ !? ++ ## ~~', 'keyturn opens my shed']) {
    const user = await k.signUp({ password })
    await k.passTime(10 * 365 * 86_400)
    t.ok(await alive(await k.signIn(user)), password)
  }
})

t.test('the pages mask passwords and name them for password managers', async (t) => {
  for (const page of ['sign-in', 'sign-up']) {
    const { body } = await k.get(`/ui/${page}`)
    const inputs = body.match(/<input [^>]*name="\w*password"[^>]*>/gi) ?? []
    t.ok(inputs.length > 0, page)
    for (const input of inputs) t.match(input, /type="password" autocomplete="(current|new)-password"/)
    for (const [script] of body.matchAll(/\/ui\/assets\/[\w-]+\.js/g)) {
      t.notMatch((await k.get(script)).body, /onpaste|["'`]paste["'`]/i)
    }
  }
})

t.test('no route takes a password hint or a secret question', async (t) => {
  const fields = new Set()
  JSON.parse((await k.get('/openapi.json')).body, (key, value) => {
    if (key === 'properties') for (const name of Object.keys(value)) fields.add(name)
    return value
  })
  t.ok(fields.has('password'))
  t.same(
    [...fields].filter((name) => /hint|question|answer/i.test(name) && name !== 'token_type_hint'),
    [],
  )
})

t.test('a new installation has no account and no service', async (t) => {
  const { query } = await startApp(t)
  t.same(await query('select id from keyturn.subjects'), [{ id: 'usr_legacy_primary' }])
  t.same(await query('select 1 from keyturn.accounts'), [])
})

t.test('tokens, invitations, TOTP secrets and recovery codes are long and never repeat', async (t) => {
  const values = []
  for (const user of [await withTotp(k), await withTotp(k)]) {
    const invited = newEmail()
    await k.app.enrolment.invite(invited, OPERATOR)
    const { refreshToken } = user.before
    const tokens = [refreshToken, (await k.refresh(refreshToken)).json().refreshToken, await k.lastToken(invited)]
    for (const token of tokens) t.equal(Buffer.from(token, 'base64url').length, 32)
    t.match(user.secret, /^[A-Z2-7]{32}$/)
    for (const code of user.recoveryCodes) t.equal(code.replaceAll('-', '').length, 24)
    values.push(...tokens, user.before.accessToken, user.secret, ...user.recoveryCodes)
  }
  t.equal(new Set(values).size, values.length)
})

t.test('a sign-in that replaces the cookie ends its session, and a failed one does not', async (t) => {
  const user = await k.signUp()
  const browser = (value) => ({ headers: { origin: ORIGIN, cookie: `keyturn_refresh=${value}` } })
  const elsewhere = await k.signIn(user)
  const first = await k.login(user, browser('planted'))
  const old = browser(first.cookies[0].value)
  await k.login({ ...user, password: 'wrong' }, old)
  await k.post('/auth/login', { email: user.email, password: PASSWORD, transport: 'body' }, old)
  t.ok(await alive(first.json()))
  const second = await k.login(user, old)
  t.not(second.cookies[0].value, first.cookies[0].value)
  t.same([await alive(first.json()), await alive(second.json()), await alive(elsewhere)], [false, true, true])
  t.equal((await k.post('/auth/refresh', {}, old)).statusCode, 401)
  t.same(await k.events('refresh_reuse_detected'), [])
})

t.test('an operator ends every session of one user', async (t) => {
  const user = await k.signUp()
  const sessions = [await k.signIn(user), await k.signIn(user), await k.signIn(await k.signUp())]
  await k.app.userAdmin.logout(user.email, OPERATOR)
  t.same(await Promise.all(sessions.map(alive)), [false, false, true])
})

t.test('a token of another type, not yet valid, or bringing its own key is refused', async (t) => {
  const { accessToken } = await k.signIn(await k.signUp())
  const [claims, header] = [claimsOf(accessToken), decodeProtectedHeader(accessToken)]
  const seed = scryptSync(SECRETS.authJwtSecret, 'brabo-auth-jwt-seed', 32)
  const own = createPrivateKey({
    format: 'jwk',
    key: { ...k.app.accessTokens.jwks().keys[0], d: seed.toString('base64url') },
  })
  const passes = async (key, inHeader, inClaims) =>
    alive({
      accessToken: await new SignJWT({ ...claims, ...inClaims })
        .setProtectedHeader({ ...header, ...inHeader })
        .sign(key),
    })
  t.ok(await passes(own))
  t.notOk(await passes(own, { typ: 'JWT' }))
  t.notOk(await passes(own, {}, { nbf: claims.iat + 600 }))
  const { privateKey, publicKey } = generateKeyPairSync('ed25519')
  t.notOk(await passes(privateKey, { kid: undefined, jwk: publicKey.export({ format: 'jwk' }) }))
})
