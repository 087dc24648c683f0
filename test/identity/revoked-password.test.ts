import t from 'tap'
import { newEmail, OPERATOR, PASSWORD, startApp } from '../support/app.ts'
import { addPasskey } from '../support/factors.ts'

const k = await startApp(t)
const NEW_PASSWORD = 'a wholly different password'
const setPasswordBinding = (id, state) =>
  k.app.revocation.setBindingState({ provider: 'password', providerSubject: id }, state, OPERATOR)

t.test('a revoked password is no proof', async (t) => {
  const user = await k.signUp()
  const passkey = await addPasskey(k, (await k.signIn(user)).accessToken)
  await setPasswordBinding(user.id, 'revoked')
  const { accessToken: token } = (await passkey.signIn()).json()
  const body = { password: PASSWORD, currentPassword: PASSWORD, newPassword: NEW_PASSWORD, email: newEmail() }
  for (const route of ['totp', 'password', 'email', 'delete']) {
    t.equal((await k.post(`/account/${route}`, body, { token })).statusCode, 403, route)
  }
})

t.test('revoking voids the links for good', async (t) => {
  const user = await k.signUp()
  const email = newEmail()
  await k.post('/account/email', { email, password: PASSWORD }, { token: (await k.signIn(user)).accessToken })
  const links = { 'confirm-email': await k.lastToken(email), 'reset-password': await k.resetToken(user.email) }
  for (const state of ['revoked', 'active']) {
    await setPasswordBinding(user.id, state)
    for (const [route, token] of Object.entries(links)) {
      t.match((await k.post(`/auth/${route}`, { token, password: PASSWORD })).json(), { code: 'invalid_link' }, route)
    }
  }
})

t.test('a link that outlived a revocation sets no password, and no invitation is sent', async (t) => {
  const email = newEmail()
  const id = await k.app.enrolment.invite(email, OPERATOR)
  // As an earlier release left it: the binding is revoked, and the link is still there.
  await k.query(`insert into keyturn.bindings values ('password', '${id}', 2, '${id}', 'revoked')`)
  t.equal((await k.post('/auth/set-password', { token: await k.lastToken(email), password: PASSWORD })).statusCode, 400)
  await t.rejects(k.app.enrolment.invite(email, OPERATOR), { code: 'email_taken' })
})
