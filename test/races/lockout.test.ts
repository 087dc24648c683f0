import t from 'tap'
import { newAddress, newEmail } from '../support/app.ts'
import { needsPostgres } from '../support/programs.ts'
import { startPair, statuses } from './pair.ts'

const ROUNDS = 10
t.setTimeout(300_000)

t.test('of 100 parallel guesses, five are judged on their password', needsPostgres, async (t) => {
  const { a, atOnce } = await startPair(t)
  for (let round = 0; round < ROUNDS; round++) {
    const user = await a.signUp()
    const answers = await atOnce(100, (replica, i) => replica.login({ ...user, password: `guess ${i}` }))
    const failures = (await a.events('login_failed')).filter((event) => event.subject_id === user.id)
    t.same(statuses(answers), { 401: 100 })
    t.equal(failures.filter((event) => event.reason === 'wrong_password').length, 5)
    t.equal((await a.login(user)).statusCode, 401, 'and then the right one is refused')
  }
})

t.test('a right guess that began before the lock is refused after it', needsPostgres, async (t) => {
  const { a, b } = await startPair(t, { lockoutEmailLadder: '5:900' })
  const user = await a.signUp()
  const { verify } = a.app.passwordHasher
  a.app.passwordHasher.verify = async (...args) => {
    for (let i = 0; i < 5; i++) await b.login({ ...user, password: 'wrong' })
    return verify(...args)
  }
  t.equal((await a.login(user)).statusCode, 401)
  t.same(await a.events('login_succeeded'), [])
})

t.test('of 100 parallel guesses from one client at many addresses, twenty are judged', needsPostgres, async (t) => {
  const { atOnce } = await startPair(t, { lockoutIpLadder: '20:900' })
  for (let round = 0; round < ROUNDS; round++) {
    const ip = newAddress()
    const answers = await atOnce(100, (replica) => replica.login({ email: newEmail() }, { ip }))
    t.same(statuses(answers), { 401: 20, 429: 80 })
  }
})

for (const [realHasher, rounds] of [
  [false, ROUNDS],
  [true, 1],
]) {
  t.test(`100 parallel right logins all succeed${realHasher ? ', with argon2' : ''}`, needsPostgres, async (t) => {
    const { a, atOnce } = await startPair(t, { realHasher })
    for (let round = 0; round < rounds; round++) {
      const user = await a.signUp()
      const ip = round % 2 ? undefined : newAddress()
      t.same(statuses(await atOnce(100, (replica) => replica.login(user, { ip }))), { 200: 100 })
    }
  })
}
