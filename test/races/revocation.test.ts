import t from 'tap'
import { needsPostgres } from '../support/programs.ts'
import { ACCOUNT_ENDINGS, SESSION_ENDINGS } from './endings.ts'
import { blockedOrDone, isAlive, pauseAfter, startPair } from './pair.ts'

const ROUNDS = 20
t.setTimeout(300_000)

/** Each race is forced into its worst orders first, and then left to chance. */
t.test('no rotation slips past the end of its session', needsPostgres, async (t) => {
  const { a, b } = await startPair(t)

  for (const [name, prepare] of Object.entries(SESSION_ENDINGS)) {
    async function arrange() {
      const user = await a.signUp()
      const rotated = (await a.signIn(user)).refreshToken
      return { tokens: (await a.refresh(rotated)).json(), ...(await prepare(b, user, rotated)) }
    }

    await t.test(`${name} covers the child of a rotation that has not committed yet`, async (t) => {
      const { tokens, end, undo } = await arrange()
      const child = a.app.refreshRotation.childOf(tokens.refreshToken)
      const { ending } = await a.app.db.transaction(async (tx) => {
        t.ok(await a.app.refreshRotation.rotate(tx, tokens.refreshToken, child))
        const ending = end()
        await blockedOrDone(a, ending)
        return { ending }
      })
      await ending
      await undo?.()
      t.notOk(await isAlive(a, { ...tokens, refreshToken: child }))
    })

    await t.test(`a rotation waits for ${name} that has not committed yet, and is refused`, async (t) => {
      const { tokens, end } = await arrange()
      const pause = pauseAfter(b.app.sessionStore, 'revoke')
      const ending = end()
      await Promise.race([pause.reached, ending])
      const rotation = a.refresh(tokens.refreshToken)
      await blockedOrDone(a, rotation)
      pause.resume()
      await ending
      t.equal((await rotation).statusCode, 401)
    })

    await t.test(`a chain of rotations does not outlive ${name}`, async (t) => {
      for (let round = 0; round < ROUNDS; round++) {
        let { tokens, end, undo } = await arrange()
        let ended = false
        const ending = end().finally(() => {
          ended = true
        })
        let answer = await a.refresh(tokens.refreshToken)
        while (answer.statusCode === 200) {
          tokens = answer.json()
          if (ended) break
          answer = await a.refresh(tokens.refreshToken)
        }
        await ending
        await undo?.()
        t.ok([200, 401].includes(answer.statusCode), 'neither side fails')
        t.notOk(await isAlive(a, tokens))
      }
    })
  }
})

t.test('no login slips past the end of all sessions', needsPostgres, async (t) => {
  const { a, b, atOnce } = await startPair(t)

  for (const [name, prepare] of Object.entries(ACCOUNT_ENDINGS)) {
    async function arrange() {
      const user = await a.signUp()
      return { user, ...(await prepare(b, user)) }
    }

    await t.test(`${name} while the password is being verified refuses the login`, async (t) => {
      const { user, end } = await arrange()
      const pause = pauseAfter(a.app.passwordHasher, 'verify')
      const login = a.login(user)
      await pause.reached
      await end()
      pause.resume()
      t.match((await login).json(), { status: 401, code: 'invalid_credentials' })
    })

    await t.test(`${name} waits for a login that has passed its checks, and ends its session`, async (t) => {
      const { user, end, undo } = await arrange()
      const pause = pauseAfter(a.app.accounts, 'findThroughBinding')
      const login = a.signIn(user)
      await pause.reached
      const ending = end()
      await blockedOrDone(a, ending)
      pause.resume()
      const [tokens] = await Promise.all([login, ending])
      await undo?.()
      t.notOk(await isAlive(a, tokens))
    })

    await t.test(`none of a burst of logins outlives ${name}`, async (t) => {
      for (let round = 0; round < ROUNDS; round++) {
        const { user, end, undo } = await arrange()
        const answers = await atOnce(9, (replica, i) => (i === round % 9 ? end().then(() => {}) : replica.login(user)))
        await undo?.()
        const admitted = answers.filter((answer) => answer && answer.statusCode !== 401)
        const alive = admitted.map((answer) => answer.statusCode !== 200 || isAlive(a, answer.json()))
        t.notOk((await Promise.all(alive)).includes(true))
      }
    })
  }
})

t.test('a reset link that is issued during a disable does not outlive it', needsPostgres, async (t) => {
  const { a, b } = await startPair(t)
  const user = await a.signUp()
  const { end, undo } = ACCOUNT_ENDINGS['a disable'](b, user)
  const pause = pauseAfter(a.app.accounts, 'findForPassword')
  const link = a.resetToken(user.email)
  await pause.reached
  const ending = end()
  await blockedOrDone(a, ending)
  pause.resume()
  const [token] = await Promise.all([link, ending])
  await undo()
  t.match((await a.post('/auth/reset-password', { token, password: user.password })).json(), { code: 'invalid_link' })
})
