import t from 'tap'
import { newAddress, newEmail, OPERATOR, PASSWORD, startApp } from '../support/app.ts'
import { useCheapHasher } from '../support/cheap-hasher.ts'

const k = await startApp(t, { rateLimitPerMinute: undefined })
useCheapHasher(k)
const wrong = (user) => ({ ...user, password: 'a typo' })
t.setTimeout(240_000)

t.test('300 people behind one address sign up, confirm and sign in, one in ten mistyping twice', async (t) => {
  const office = { ip: newAddress() }
  const statuses = {}
  async function person(n) {
    const user = { email: newEmail(), password: PASSWORD }
    const answers = [await k.post('/auth/register', user, office)]
    answers.push(await k.post('/auth/verify-email', { ...user, token: await k.lastToken(user.email) }, office))
    if (n % 10 === 0) answers.push(await k.login(wrong(user), office), await k.login(wrong(user), office))
    answers.push(await k.login(user, office))
    for (const { statusCode } of answers) statuses[statusCode] = (statuses[statusCode] ?? 0) + 1
  }
  for (let n = 0; n < 300; n += 20) await Promise.all(Array.from({ length: 20 }, (_, i) => person(n + i)))
  t.same(statuses, { 200: 300, 202: 300, 204: 300, 401: 60 })
})

t.test('40 invitations are accepted from one address, also after many expired links', async (t) => {
  const office = { ip: newAddress() }
  for (let i = 0; i < 25; i++) await k.post('/auth/set-password', { token: 'old', password: PASSWORD }, office)
  const statuses = new Set()
  for (let i = 0; i < 40; i++) {
    const email = newEmail()
    await k.app.enrolment.invite(email, OPERATOR)
    const token = await k.lastToken(email)
    statuses.add((await k.post('/auth/set-password', { token, password: PASSWORD }, office)).statusCode)
    statuses.add((await k.login({ email }, office)).statusCode)
  }
  t.same([...statuses], [204, 200])
})

t.test('a spray of 21 addresses is blocked, also between good logins', async (t) => {
  const [own, from] = [await k.signUp(), { ip: newAddress() }]
  const statuses = []
  for (let i = 0; i < 21; i++) {
    await k.login(own, from)
    statuses.push((await k.login({ email: newEmail() }, from)).statusCode)
  }
  t.same(statuses, [...Array(20).fill(401), 429])
})
