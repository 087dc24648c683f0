import { randomBytes, randomUUID } from 'node:crypto'
import { sql } from 'drizzle-orm'
import t from 'tap'
import { isAlive, statuses } from '../races/pair.ts'
import { claimsOf, startApp } from '../support/app.ts'

const DAY = 86_400
t.setTimeout(120_000)
const server = await startApp(t)
const user = await server.signUp()

/** A session that has been refreshed once. */
async function refreshed(retryKey?: string) {
  const parent = await server.signIn(user)
  const child = (await server.refresh(parent.refreshToken, retryKey)).json()
  const { sid } = claimsOf(parent.accessToken)
  const alarms = async () =>
    (await server.events('refresh_reuse_detected')).filter(({ detail }) => detail.sessionId === sid)
  return { parent: parent.refreshToken, child, retryKey, alarms }
}

t.test('theft ends that session alone and leaves one alarm, however many tabs come after', async (t) => {
  const otherDevice = await server.signIn(user)
  const { parent, child, alarms } = await refreshed()
  t.match((await server.refresh(parent)).json(), { status: 401, code: 'invalid_refresh_token' })
  t.match(await alarms(), [{ subject_id: user.id }], 'the alarm is committed although the request failed')
  const tabs = await Promise.all(
    [parent, child.refreshToken].flatMap((token) => [1, 2, 3].map(() => server.refresh(token))),
  )
  t.same(statuses(tabs), { 401: 6 })
  t.equal((await alarms()).length, 1)
  t.notOk(await isAlive(server, child))
  t.ok(await isAlive(server, otherDevice))
})

t.test('a retry gets the same child for as long as the child is unused', async (t) => {
  const { parent, child, retryKey, alarms } = await refreshed(randomUUID())
  for (const seconds of [0, 120, 13 * DAY]) {
    await server.passTime(seconds)
    const retry = (await server.refresh(parent, retryKey)).json()
    t.equal(retry.refreshToken, child.refreshToken)
    t.equal((await server.session(retry.accessToken)).statusCode, 200)
  }
  t.equal((await server.refresh(child.refreshToken)).statusCode, 200)
  t.same(await alarms(), [])
})

t.test("a retry is a harmless 409 for a minute after its child's use, and then theft", async (t) => {
  const { parent, child, retryKey, alarms } = await refreshed(randomUUID())
  await server.passTime(DAY)
  const grandchild = (await server.refresh(child.refreshToken)).json()
  await server.passTime(40)
  t.match((await server.refresh(parent, retryKey)).json(), { status: 409, code: 'refresh_superseded' })
  t.same(await alarms(), [])
  t.equal((await server.session(grandchild.accessToken)).statusCode, 200)
  await server.passTime(20)
  t.equal((await server.refresh(parent, retryKey)).statusCode, 401)
  t.equal((await alarms()).length, 1)
  t.notOk(await isAlive(server, grandchild))
})

for (const [name, first, second] of [
  ['with another key', randomUUID(), randomUUID()],
  ['without its key', randomUUID(), undefined],
  ['with a key that its first use lacked', undefined, randomUUID()],
]) {
  t.test(`a replay ${name} is theft`, async (t) => {
    const { parent, child, alarms } = await refreshed(first)
    t.equal((await server.refresh(parent, second)).statusCode, 401)
    t.equal((await alarms()).length, 1)
    t.notOk(await isAlive(server, child))
  })
}

t.test('logout with a rotated token raises no alarm, and no retry revives the session', async (t) => {
  const { parent, child, retryKey, alarms } = await refreshed(randomUUID())
  t.equal((await server.post('/auth/logout', { refreshToken: parent })).statusCode, 204)
  t.equal((await server.refresh(parent, retryKey)).statusCode, 401)
  t.equal((await server.refresh(parent)).statusCode, 401)
  t.notOk(await isAlive(server, child))
  t.same(await alarms(), [])
})

t.test('the retry of a child that expired unused is refused with no alarm', async (t) => {
  const { parent, retryKey, alarms } = await refreshed(randomUUID())
  await server.passTime(14 * DAY)
  t.equal((await server.refresh(parent, retryKey)).statusCode, 401)
  t.same(await alarms(), [])
})

t.test('a retryKey that is short enough to guess is refused, and spends nothing', async (t) => {
  const { refreshToken } = await server.signIn(user)
  t.equal((await server.refresh(refreshToken, 'k'.repeat(21))).statusCode, 400)
  t.equal((await server.refresh(refreshToken, 'k'.repeat(22))).statusCode, 200)
})

const sessionOf = ({ accessToken }) => claimsOf(accessToken).sid
const rowsOf = async (tokens) =>
  (await server.query(sql`select from keyturn.refresh_tokens where session_id = ${sessionOf(tokens)}`)).length

/** Refreshes in a loop until the session has fewer rows than before. Each of the later turns takes two minutes. */
async function loopUntilPruned(tokens, retryKey?: string) {
  const { refresh } = server.app
  for (let i = 0; i < 120; i++) tokens = await refresh.rotate(tokens.refreshToken, retryKey)
  const [id, before] = [sessionOf(tokens), await rowsOf(tokens)]
  for (let i = 0; i < 600; i++) {
    await server.query(sql`
      with used as (update keyturn.sessions set last_used_at = last_used_at - interval '2 min' where id = ${id})
      update keyturn.refresh_tokens set rotated_at = rotated_at - interval '2 min' where session_id = ${id}`)
    tokens = await refresh.rotate(tokens.refreshToken, retryKey)
    if ((await rowsOf(tokens)) < before) return tokens
  }
  throw new Error('The session only grew')
}

for (const retryKey of [undefined, randomUUID()]) {
  t.test(
    `a loop ${retryKey ? 'with' : 'without'} a retryKey stays small, and its first token shows theft`,
    async (t) => {
      const { parent, child, alarms } = await refreshed(retryKey)
      const last = await loopUntilPruned(child, retryKey)
      t.ok((await rowsOf(last)) <= 105)
      t.match(last.refreshToken, /^[\w-]{43}$/)
      t.equal((await server.refresh(parent, retryKey)).statusCode, 401)
      t.equal((await alarms()).length, 1)
      t.notOk(await isAlive(server, last))
    },
  )
}

t.test('a pruned token logs out, and an altered one does nothing', async (t) => {
  const { parent, child, alarms } = await refreshed()
  const last = await loopUntilPruned(child)
  const alphabet = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_'
  const flip = (token, at) => token.slice(0, at) + alphabet[alphabet.indexOf(token[at]) ^ 1] + token.slice(at + 1)
  for (const token of [parent, last.refreshToken]) {
    // The last character's lowest bit is padding, so that one decodes to the very same bytes.
    for (const refreshToken of [...[0, 20, 22, 41, 42].map((at) => flip(token, at)), `${token}=`, token.slice(1)]) {
      t.equal((await server.refresh(refreshToken)).statusCode, 401)
      await server.post('/auth/logout', { refreshToken })
    }
  }
  t.equal((await server.session(last.accessToken)).statusCode, 200)
  t.equal((await server.post('/auth/logout', { refreshToken: parent })).statusCode, 204)
  t.notOk(await isAlive(server, last))
  t.same(await alarms(), [])
})

t.test('a late retry is still a 409 when its own row is pruned, however many refreshes came since', async (t) => {
  const { parent, child, retryKey, alarms } = await refreshed(randomUUID())
  await server.passTime(DAY)
  let last = child
  for (let i = 0; i < 110; i++) last = await server.app.refresh.rotate(last.refreshToken)
  await server.app.refreshRotation.prune(server.app.db.pool, sessionOf(last))
  t.equal(await rowsOf(last), 111)
  t.equal((await server.refresh(parent, retryKey)).statusCode, 409)
  t.same(await alarms(), [])
})

t.test('a token that a restore from backup has lost is refused with no alarm', async (t) => {
  const { child, alarms } = await refreshed()
  await server.query(
    sql`delete from keyturn.refresh_tokens where hash = ${server.app.keys.tokenHash(child.refreshToken)}`,
  )
  t.equal((await server.refresh(child.refreshToken)).statusCode, 401)
  t.same(await alarms(), [])
})

t.test('a failure to prune does not cost the refresh its answer', async (t) => {
  const { child } = await refreshed()
  await server.passTime(60)
  t.capture(Math, 'random', () => 0)
  const prunings = t.capture(server.app.refreshRotation, 'prune', () => Promise.reject(new Error('failed')))
  t.equal((await server.refresh(child.refreshToken)).statusCode, 200)
  t.equal(prunings().length, 1)
})

t.test('tokens that name no session, as an older release issues them, work and keep their rows', async (t) => {
  const { child, alarms } = await refreshed()
  const { keys } = server.app
  async function rotateAsBefore(refreshToken) {
    await server.query(sql`
      with spent as (
        update keyturn.refresh_tokens set rotated_at = now() where session_id = ${sessionOf(child)} and rotated_at is null
        returning session_id, expires_at
      )
      insert into keyturn.refresh_tokens (hash, session_id, expires_at) select ${keys.tokenHash(refreshToken)}, * from spent`)
    return refreshToken
  }
  const retryKey = randomUUID()
  const first = await rotateAsBefore(randomBytes(32).toString('base64url'))
  const second = await rotateAsBefore(keys.derive('refresh retry', first, retryKey).toString('base64url'))
  t.equal((await server.refresh(first, retryKey)).json().refreshToken, second, 'its retry is recognised')

  const third = (await server.refresh(second, retryKey)).json()
  t.equal((await server.refresh(second, retryKey)).json().refreshToken, third.refreshToken)
  t.equal((await server.refresh(first, retryKey)).statusCode, 409)
  let tokens = third
  const unnamed = sql`
    select from keyturn.refresh_tokens where session_id = ${sessionOf(child)} and rotated_at is null and not names_session`
  for (let i = 0; (await server.query(unnamed)).length > 0; i++) {
    if (i === 1000) throw new Error('The session never came to be named')
    const { refreshToken } = tokens
    tokens = (await server.refresh(refreshToken, retryKey)).json()
    const retried = (await server.refresh(refreshToken, retryKey)).json()
    if (retried.refreshToken !== tokens.refreshToken) throw new Error('A retry got another child')
  }
  const last = await loopUntilPruned(tokens)
  t.same(await alarms(), [])
  t.equal((await server.refresh(first)).statusCode, 401)
  t.equal((await alarms()).length, 1)
  t.notOk(await isAlive(server, last))
})
