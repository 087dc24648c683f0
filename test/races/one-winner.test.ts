import t from 'tap'
import { newEmail, OPERATOR, PASSWORD } from '../support/app.ts'
import { needsPostgres } from '../support/programs.ts'
import { isAlive, startPair, statuses } from './pair.ts'

const RETRY_KEY = 'one key for every try of this refresh'
t.setTimeout(300_000)

t.test('50 parallel uses of a refresh token have one winner and raise one alarm', needsPostgres, async (t) => {
  const { a, b, atOnce } = await startPair(t)
  const user = await a.signUp()
  for (let round = 1; round <= 20; round++) {
    const { refreshToken } = await a.signIn(user)
    const answers = await atOnce(50, (replica) => replica.refresh(refreshToken))
    t.same(statuses(answers), { 200: 1, 401: 49 })
    t.equal((await a.events('refresh_reuse_detected')).length, round)
    t.notOk(await isAlive(b, answers.find(({ statusCode }) => statusCode === 200).json()), 'the winner is cut off too')
  }
})

t.test('50 parallel tries with one retryKey all get the same child and raise no alarm', needsPostgres, async (t) => {
  const { a, b, atOnce } = await startPair(t)
  let tokens = await a.signIn(await a.signUp())
  for (let round = 0; round < 20; round++) {
    const answers = await atOnce(50, (replica) => replica.refresh(tokens.refreshToken, RETRY_KEY))
    t.same(statuses(answers), { 200: 50 })
    t.equal(new Set(answers.map((answer) => answer.json().refreshToken)).size, 1)
    tokens = answers[0].json()
  }
  t.same(await a.events('refresh_reuse_detected'), [])
  t.ok(await isAlive(b, tokens))
})

t.test('retries that race the use of their child raise no alarm', needsPostgres, async (t) => {
  const { a, atOnce } = await startPair(t)
  let parent = (await a.signIn(await a.signUp())).refreshToken
  for (let round = 0; round < 20; round++) {
    const child = (await a.refresh(parent, RETRY_KEY)).json().refreshToken
    const answers = await atOnce(20, (replica, i) => replica.refresh(i === round ? child : parent, RETRY_KEY))
    const { 200: served = 0, 409: late = 0 } = statuses(answers)
    t.equal(served + late, 20)
    parent = answers[round].json().refreshToken
  }
  t.same(await a.events('refresh_reuse_detected'), [])
})

const LINKS = {
  '/auth/reset-password': async (replica, email) => {
    await replica.signUp({ email })
    return replica.resetToken(email)
  },
  '/auth/set-password': async (replica, email) => {
    await replica.app.enrolment.invite(email, OPERATOR)
    return replica.lastToken(email)
  },
}

for (const [url, issue] of Object.entries(LINKS)) {
  t.test(`of 50 parallel uses of a link at ${url}, one sets its password`, needsPostgres, async (t) => {
    const { a, b, atOnce } = await startPair(t)
    for (let round = 0; round < 8; round++) {
      const email = newEmail()
      const token = await issue(a, email)
      const answers = await atOnce(50, (replica, i) => replica.post(url, { token, password: `${PASSWORD} ${i}` }))
      t.same(statuses(answers), { 204: 1, 400: 49 })
      const winner = answers.findIndex(({ statusCode }) => statusCode === 204)
      t.equal((await b.login({ email, password: `${PASSWORD} ${winner}` })).statusCode, 200)
    }
  })
}

t.test('50 parallel uses of the links of two registrations make one account', needsPostgres, async (t) => {
  const { a, b, atOnce } = await startPair(t)
  for (let round = 1; round <= 8; round++) {
    const email = newEmail()
    const links = []
    for (const password of [PASSWORD, `not ${PASSWORD}`]) {
      await a.post('/auth/register', { email, password })
      links.push({ token: await a.lastToken(email), password })
    }
    const answers = await atOnce(50, (replica, i) => replica.post('/auth/verify-email', links[i % 2]))
    t.same(statuses(answers), { 204: 1, 400: 49 })
    t.equal((await a.events('user_registered')).length, round)
    const winner = answers.findIndex(({ statusCode }) => statusCode === 204) % 2
    t.equal((await b.login({ email, password: links[winner].password })).statusCode, 200)
    t.equal((await b.login({ email, password: links[1 - winner].password })).statusCode, 401)
  }
})

t.test('consuming an account token has one winner with no other lock held', needsPostgres, async (t) => {
  const { a, atOnce } = await startPair(t)
  for (let round = 0; round < 10; round++) {
    const token = await a.app.db.transaction((tx) => a.app.accountTokens.passwordReset.issue(tx, { email: newEmail() }))
    const outcomes = await atOnce(50, ({ app }) =>
      app.db
        .transaction((tx) => app.accountTokens.passwordReset.consume(tx, token))
        .then(
          () => 'won',
          (error) => error.code,
        ),
    )
    t.same(
      outcomes.filter((outcome) => outcome !== 'invalid_link'),
      ['won'],
    )
  }
})
