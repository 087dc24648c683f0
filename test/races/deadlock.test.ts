import t from 'tap'
import { newAddress, OPERATOR } from '../support/app.ts'
import { needsPostgres } from '../support/programs.ts'
import { startPair } from './pair.ts'

t.setTimeout(300_000)

/** Everything that takes a lock, on one user's rows. */
function operations({ user, ip, link, tokens }) {
  const { email, password, id } = user
  const binding = { provider: 'password', providerSubject: id }
  // Two operators who append to one binding may conflict. Anything else that is thrown fails the test.
  const lever = (change) =>
    change.then(
      () => ({ statusCode: 200 }),
      (error) => {
        if (error.code !== 'conflict') throw error
        return { statusCode: 409 }
      },
    )
  const requests = [
    (replica) => replica.login(user, { ip }),
    (replica) => replica.refresh(tokens[0].refreshToken),
    (replica) => replica.post('/auth/reset-password', { token: link, password }, { ip }),
    (replica) => replica.login({ email, password: 'wrong' }, { ip }),
    (replica) => replica.refresh(tokens[1].refreshToken),
    (replica) => replica.post('/auth/request-password-reset', { email }, { ip }),
    (replica) => replica.post('/auth/logout', { refreshToken: tokens[1].refreshToken }),
    (replica) => replica.post('/auth/register', { email, password }, { ip }),
    ({ app }) => app.housekeeping.cleanUp().then(() => ({ statusCode: 200 })),
  ]
  const revocation = [
    ({ app }) => lever(app.revocation.setStatus(id, 'disabled', OPERATOR)),
    ({ app }) => lever(app.revocation.setStatus(id, 'active', OPERATOR)),
    ({ app }) => lever(app.revocation.setBindingState(binding, 'revoked', OPERATOR)),
    ({ app }) => lever(app.revocation.setBindingState(binding, 'active', OPERATOR)),
  ]
  return { requests, revocation }
}

t.test('nothing deadlocks when everything happens to one user at once', needsPostgres, async (t) => {
  const { a, b, atOnce } = await startPair(t)
  for (let round = 0; round < 30; round++) {
    const user = await a.signUp()
    const tokens = [await a.signIn(user), await a.signIn(user)]
    const { requests, revocation } = operations({
      user,
      tokens,
      ip: newAddress(),
      link: await a.resetToken(user.email),
    })
    // A lever that wins at once turns the rest away before they lock anything, so every other round has none.
    const chosen = round % 2 ? [...requests, ...revocation] : requests
    const answers = await atOnce(3 * chosen.length, (replica, i) => chosen[(i + round) % chosen.length](replica))
    t.same(
      answers.filter(({ statusCode }) => statusCode >= 500).map(({ body }) => body),
      [],
    )
  }
  t.same(
    [...a.logs, ...b.logs].filter((line) => line.job),
    [],
    'and no clean-up failed',
  )
})
