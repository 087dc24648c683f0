import assert from 'node:assert/strict'
import fc from 'fast-check'
import t from 'tap'
import { PASSWORD, startApp } from '../support/app.ts'
import { useCheapHasher } from '../support/cheap-hasher.ts'
import { DAY, HOUR, MINUTE, SessionModel } from './session-model.ts'

const SEED = Number(process.env.MODEL_SEED ?? 1)
const RUNS = Number(process.env.MODEL_RUNS ?? 60)

const STATUS_OF = {
  'signed in': 200,
  'wrong password': 401,
  rotated: 200,
  retried: 200,
  'late retry': 409,
  theft: 401,
  revoked: 401,
  expired: 401,
  'session over': 401,
  'signed out': 204,
  reset: 204,
  'dead link': 400,
}

// Tokens and links are counted back from the newest, and mostly recent: the old ones are soon all dead.
const back = fc.constantFrom(0, 0, 0, 0, 0, 1, 1, 2, 3, 6)
const key = fc.constantFrom(undefined, 'a'.repeat(22), 'a'.repeat(22), 'a'.repeat(22), 'b'.repeat(22))
// Multiples of half a minute, so that the real time that a run takes crosses no deadline.
const seconds = fc.constantFrom(MINUTE / 2, MINUTE, HOUR, DAY, 8 * DAY, 13 * DAY, 14 * DAY)
const step = (weight, action, fields = {}) => ({
  weight,
  arbitrary: fc.record({ action: fc.constant(action), ...fields }),
})
const steps = fc.array(
  fc.oneof(
    step(4, 'login', { stale: fc.constantFrom(false, false, false, true) }),
    step(14, 'refresh', { back, key }),
    step(1, 'logout', { back }),
    step(1, 'requestReset'),
    step(1, 'reset', { back }),
    step(5, 'wait', { seconds }),
    step(1, 'cleanUp'),
  ),
  { maxLength: 50, size: 'max' },
)

const pick = (list, back) => list.at(-1 - (back % list.length))
const passwordNumber = (n) => `${PASSWORD} ${n}`

/** Plays the steps on the server and on the model, and throws where they differ. */
async function play(server, steps, seen) {
  const { email, id } = await server.signUp({ password: passwordNumber(0) })
  const model = new SessionModel()

  function compare(response, { outcome, token }) {
    seen.add(outcome)
    assert.equal(response.statusCode, STATUS_OF[outcome], `${outcome}: ${response.body}`)
    if (!token) return
    const { refreshToken, accessToken } = response.json()
    if (outcome === 'retried') assert.equal(refreshToken, token.text)
    token.text = refreshToken
    token.family.accessToken = accessToken
  }

  const actions = {
    async login({ stale }) {
      const number = model.password - Number(stale)
      compare(await server.login({ email, password: passwordNumber(number) }), model.login(number))
    },
    async refresh({ back, key }) {
      const token = pick(model.tokens, back)
      compare(await server.refresh(token.text, key), model.refresh(token, key))
    },
    async logout({ back }) {
      const token = pick(model.tokens, back)
      compare(await server.post('/auth/logout', { refreshToken: token.text }), model.logout(token))
    },
    async requestReset() {
      model.requestReset().text = await server.resetToken(email)
    },
    async reset({ back }) {
      if (model.links.length === 0) await actions.requestReset()
      const link = pick(model.links, back)
      const password = passwordNumber(model.password + 1)
      compare(await server.post('/auth/reset-password', { token: link.text, password }), model.reset(link))
    },
    async wait({ seconds }) {
      model.now += seconds
      await server.passTime(seconds)
    },
    // The model has no such step: clean-up must change no answer.
    cleanUp: () => server.app.housekeeping.cleanUp(),
  }

  await actions.login({ stale: false })
  for (const step of steps) await actions[step.action](step)

  for (const family of new Set(model.tokens.map((token) => token.family))) {
    assert.equal((await server.session(family.accessToken)).statusCode, model.isLive(family) ? 200 : 401)
  }
  const alarms = await server.events('refresh_reuse_detected')
  assert.equal(alarms.filter((event) => event.subject_id === id).length, model.alarms)
}

t.setTimeout(300_000)
t.test(`login, refresh, retry, logout, reset and time agree with a simple model (seed ${SEED})`, async (t) => {
  const server = await startApp(t, { lockoutEmailLadder: '1000:1', mailLimitPerHour: 1000 })
  useCheapHasher(server)
  const seen = new Set()
  await fc.assert(
    fc.asyncProperty(steps, (steps) => play(server, steps, seen)),
    { seed: SEED, numRuns: RUNS, includeErrorInReport: true },
  )
  t.same([...seen].sort(), Object.keys(STATUS_OF).sort(), 'and the runs reached every outcome')
})
