import t from 'tap'
import { newEmail, OPERATOR, PASSWORD, startApp, tokenIn } from '../support/app.ts'
import { useCheapHasher } from '../support/cheap-hasher.ts'

const k = await startApp(t)
useCheapHasher(k)
const OTHER = 'a wholly different password'
const use = async (route, body) => (await k.post(`/auth/${route}`, body)).statusCode
async function askForResets(email) {
  for (let i = 0; i < 6; i++) await k.post('/auth/request-password-reset', { email })
}

t.test('the owner finishes with any link, after a stranger has spent the quota', async (t) => {
  const email = newEmail()
  for (let i = 0; i < 5; i++) await k.post('/auth/register', { email, password: OTHER })
  await k.post('/auth/register', { email, password: PASSWORD })
  const [token, second] = (await k.mailTo(email)).map(tokenIn)
  t.match((await k.post('/auth/verify-email', { token, newPassword: 'short' })).json(), { field: 'newPassword' })
  t.equal(await use('verify-email', { token }), 400)
  t.equal(await use('verify-email', { token, password: OTHER, newPassword: PASSWORD }), 400)
  t.equal(await use('verify-email', { token, newPassword: PASSWORD }), 204)
  t.equal(await use('verify-email', { token: second, password: OTHER }), 400)
  t.same(
    [await use('login', { email, password: OTHER }), await use('login', { email, password: PASSWORD })],
    [401, 200],
  )
})

t.test('a new password through the verification link of an existing account is a reset', async (t) => {
  const user = await k.signUp()
  await k.query(`update keyturn.accounts set email_verified = false where subject_id = '${user.id}'`)
  const { accessToken } = await k.signIn(user)
  await k.post('/account/verification-mail', {}, { token: accessToken })
  t.equal(await use('verify-email', { token: await k.lastToken(user.email), newPassword: OTHER }), 204)
  t.equal((await k.session(accessToken)).statusCode, 401)
  await k.signIn({ ...user, password: OTHER })
})

t.test('whoever is refused a reset mail has a link that works', async (t) => {
  const histories = {
    'a link was spent': async (user) => {
      await askForResets(user.email)
      await use('reset-password', { token: await k.lastToken(user.email), password: PASSWORD })
    },
    'the links were voided': async (user) => {
      await askForResets(user.email)
      const { accessToken: token } = await k.signIn(user)
      await k.post('/account/password', { currentPassword: PASSWORD, newPassword: `${OTHER}!` }, { token })
    },
    'none was sent': async (user) => {
      await k.app.userAdmin.disable(user.id, OPERATOR)
      await askForResets(user.email)
      await k.app.userAdmin.enable(user.id, OPERATOR)
    },
  }
  for (const [name, history] of Object.entries(histories)) {
    const user = await k.signUp()
    await history(user)
    t.equal(await use('reset-password', { token: await k.resetToken(user.email), password: OTHER }), 204, name)
  }
})

t.test('a stranger cannot stop a move to a new address', async (t) => {
  const email = newEmail()
  const ask = async (user) =>
    k.post('/account/email', { email, password: PASSWORD }, { token: (await k.signIn(user)).accessToken })
  const [stranger, owner] = [await k.signUp(), await k.signUp()]
  for (let i = 0; i < 7; i++) await ask(stranger)
  t.equal((await k.mailTo(email)).length, 5)
  await ask(owner)
  await use('confirm-email', { token: await k.lastToken(email), password: PASSWORD })
  t.equal((await k.app.accounts.findById(k.app.db.pool, owner.id)).email, email)
})
