import fc from 'fast-check'
import t from 'tap'
import { loginNameOf } from '../../plugins/identity/profile-rules.ts'
import { claimsOf, newEmail, PASSWORD, startApp } from '../support/app.ts'
import { addPasskey, freezeClock, withTotp } from '../support/factors.ts'
import { newName, setColumns, userWithoutAddress } from '../support/people.ts'

const k = await startApp(t)
const NEW = 'a wholly different password'
const as =
  (token) =>
  async (route, body, method = 'POST') => {
    const response = await k.request(method, `/account${route}`, body, { token })
    return { status: response.statusCode, ...(response.body && response.json()) }
  }

t.test('a username is compared without case or width, and fails like any login', async (t) => {
  const user = await userWithoutAddress(k, { username: 'Ada.L' })
  t.hasStrict(claimsOf((await k.signIn({ username: ' ＡＤＡ.l\u200b' })).accessToken), {
    preferred_username: 'Ada.L',
    email: undefined,
  })
  await k.signIn({ username: (await k.signUp()).email.toUpperCase() })

  const verifies = t.capture(k.app.passwordHasher, 'verify', k.app.passwordHasher.verify)
  const answers = new Set()
  for (const name of [{ username: user.username }, { username: 'nobody' }, { email: newEmail() }]) {
    const { statusCode, body, headers } = await k.login({ ...name, password: 'wrong' })
    answers.add(JSON.stringify([statusCode, body, { ...headers, date: 0 }, verifies().length]))
  }
  verifies.restore()
  t.match([...answers], { length: 1, 0: /^\[401,.*,1\]$/ })
  for (let i = 0; i < 4; i++) await k.login({ username: 'ADA.L', password: 'wrong' })
  t.equal((await k.login(user)).statusCode, 401, 'all spellings share one bucket')
  fc.assert(
    fc.property(fc.string({ unit: 'grapheme', maxLength: 12 }), (text) => {
      const key = loginNameOf(`a${text.replace(/[\p{Cc}\p{Zl}\p{Zp}]/gu, '')}`)
      return loginNameOf(key) === key
    }),
    { seed: 15, numRuns: 500 },
  )
})

t.test('a username that looks like an address cannot become another account’s', async (t) => {
  const username = newEmail()
  await userWithoutAddress(k, { username })
  await k.post('/auth/register', { email: username, password: NEW })
  t.equal(await k.lastToken(username), undefined)
  await t.rejects(userWithoutAddress(k, { username: (await k.signUp()).email }), { code: 'username_taken' })
})

t.test('an account with only a username and password goes through self-service', async (t) => {
  freezeClock(t)
  const user = await withTotp(k, await userWithoutAddress(k))
  t.match(user.uri, user.username)
  const call = as((await user.answer(user.code())).json().accessToken)
  t.match(await call('', undefined, 'GET'), { email: null, label: user.username, password: 'set' })
  t.match(await call('/verification-mail'), { status: 409, reason: 'no_address' })
  t.match(await call('/delete'), { status: 403, reason: 'sign_in' }, 'a fresh password session is no proof by itself')
  t.match(await call('/password', { currentPassword: PASSWORD, newPassword: NEW }), { status: 204 })
  const email = newEmail()
  await call('/email', { email, password: NEW })
  t.equal((await k.post('/auth/confirm-email', { token: await k.lastToken(email), password: NEW })).statusCode, 204)
  t.match(await call('/delete', { password: NEW }), { status: 204 })
})

t.test('an account with only a passkey goes through self-service, on a fresh sign-in', async (t) => {
  const tick = freezeClock(t)
  const user = await userWithoutAddress(k)
  const passkey = await addPasskey(k, (await k.signIn(user)).accessToken)
  await setColumns(k, user, { passwordHash: null })
  const { accessToken } = (await passkey.signIn()).json()
  const call = as(accessToken)
  t.match(await call(`/passkeys/${passkey.id}/remove`), { status: 409, reason: 'last_way_in' })
  const second = await addPasskey(k, accessToken, {})
  t.match([await call(`/passkeys/${second.id}/remove`), await call('/totp')], [{ status: 204 }, { status: 200 }])

  const email = newEmail()
  await call('/email', { email })
  const token = await k.lastToken(email)
  const stranger = as((await k.signIn(await k.signUp())).accessToken)
  t.match(await stranger('/email/confirm', { token }), { reason: 'other_account' })
  t.match(await call('/email/confirm', { token }), { status: 204 })

  tick(12)
  t.match(await call('/delete'), { code: 'fresh_proof_required' })
  t.match(await call('/password', { newPassword: NEW }), { code: 'fresh_proof_required' })
  tick(-12)
  t.match(await call('/password', { newPassword: NEW }), { status: 204 })
  await k.signIn({ email, password: NEW })
  t.match(await call('/delete'), { status: 204 })
})

t.test('users edit their names, and nothing that is the operator’s', async (t) => {
  const call = as((await k.signIn(await k.signUp())).accessToken)
  const edit = (body) => call('', body, 'PATCH')
  t.match(await edit({ name: ' <b>Ada</b> ', givenName: 'Ada' }), { name: '<b>Ada</b>', givenName: 'Ada' })
  t.hasStrict(await edit({ name: '' }), { name: null, givenName: 'Ada' })
  t.match(await edit({ name: 'x'.repeat(256) }), { status: 400, field: 'name', params: { max: 255 } })
  t.match(await edit({ familyName: 'a\u001b[2J' }), { field: 'familyName', reason: 'control_characters' })
  for (const field of ['username', 'attributes', 'roles'])
    t.match(await edit({ [field]: newName() }), { status: 400, field })
})
