import { sql } from 'drizzle-orm'
import t from 'tap'
import { batched } from '../../db/batch.ts'
import { isAlive, statuses } from '../races/pair.ts'
import { claimsOf, OPERATOR, startApp } from '../support/app.ts'
import { eventually } from '../support/process.ts'
import { needsPostgres } from '../support/programs.ts'

t.setTimeout(240_000)
const k = await startApp(t)

async function crowd(count) {
  const people = []
  for (let i = 0; i < count; i++) {
    const user = await k.signUp()
    people.push({ ...user, ...(await k.signIn(user)) })
  }
  return people
}

t.test('requests that share a statement each get their own answer', async (t) => {
  const people = await crowd(6)
  await k.post('/auth/logout', { refreshToken: people[1].refreshToken })
  await k.app.revocation.setStatus(people[4].id, 'disabled', OPERATOR)
  const expected = people.map(({ id }, index) => (index === 1 || index === 4 ? undefined : id))
  const [lookups, rotations] = [
    t.capture(k.app.sessionStore, 'statuses', k.app.sessionStore.statuses),
    t.capture(k.app.refreshRotation, 'rotateMany', k.app.refreshRotation.rotateMany),
  ]

  const checks = await Promise.allSettled(people.map((person) => k.app.authentication.authenticate(person.accessToken)))
  t.strictSame(
    checks.map(({ value }) => value?.subject.id),
    expected,
  )
  await Promise.allSettled(people.map((person) => k.app.authentication.authenticate(person.accessToken)))
  t.equal(lookups().at(-1).args[1].length, 6)

  const refreshes = await Promise.allSettled(people.map((person) => k.app.refresh.rotate(person.refreshToken)))
  t.strictSame(
    refreshes.map(({ value }) => value && claimsOf(value.accessToken).sub),
    expected,
  )
  t.equal(rotations().length, 1)
  const next = await Promise.all(refreshes.map(({ value }) => k.refresh(value?.refreshToken ?? 'dead')))
  t.strictSame(
    next.map((response) => response.json().accessToken).map((token) => token && claimsOf(token).sub),
    expected,
  )
})

t.test('a crowd is split into batches, and a failure stays within its own', async (t) => {
  const sizes = []
  const double = batched(async (items) => {
    sizes.push(items.length)
    if (items.includes(20)) throw new Error('failed')
    return items.map((item) => item * 2)
  })
  const items = Array.from({ length: 35 }, (_, i) => i)
  const answers = await Promise.all(items.map((item) => double(item).catch(({ message }) => message)))
  t.strictSame(sizes, [16, 16, 3])
  t.strictSame(
    answers,
    items.map((item) => (item >= 16 && item < 32 ? 'failed' : item * 2)),
  )
})

t.test('one token twice in a batch has one child', async (t) => {
  const [{ refreshToken: token }] = await crowd(1)
  const grants = await k.app.refreshRotation.rotateMany(k.app.db.pool, [
    { token, child: k.app.refreshRotation.childOf(token) },
    { token, child: k.app.refreshRotation.childOf(token) },
  ])
  t.equal(grants.filter(Boolean).length, 1)
})

t.test('a locked family holds up only its own refresh', needsPostgres, async (t) => {
  const [held, free] = await crowd(2)
  let waiting
  await k.app.db.transaction(async (tx) => {
    await tx.execute(sql`select from keyturn.sessions where subject_id = ${held.id} for update`)
    waiting = k.app.refresh.rotate(held.refreshToken)
    t.equal(claimsOf((await k.app.refresh.rotate(free.refreshToken)).accessToken).sub, free.id)
  })
  t.equal(claimsOf((await waiting).accessToken).sub, held.id)
})

const WAITING = `select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`

/** Runs `work` while another replica holds the rows of these people's sessions. */
async function whileLocked(t, people, work) {
  const holder = await startApp(t, { beside: k, databaseTimeout: '120s' })
  await holder.app.db.transaction(async (tx) => {
    for (const { id } of people) await tx.execute(sql`select from keyturn.sessions where subject_id = ${id} for update`)
    await work()
  })
}

for (const [name, locked, connections] of [
  ['one locked session share one connection', 1, 1],
  ['many locked sessions get half of the pool', 6, 2],
]) {
  t.test(`those who wait for ${name}, and everyone else is served`, needsPostgres, async (t) => {
    const replica = await startApp(t, { beside: k, databasePoolSize: 4, databaseTimeout: '60s' })
    const [free, ...held] = await crowd(1 + locked)
    let waiting: Promise<unknown>[]
    await whileLocked(t, held, async () => {
      waiting = held.flatMap(({ refreshToken }) =>
        Array.from({ length: 12 }, (_, i) => replica.post(i % 2 ? '/auth/logout' : '/auth/refresh', { refreshToken })),
      )
      await eventually(async () => (await k.query(WAITING)).length >= connections)
      t.equal((await replica.session(free.accessToken)).statusCode, 200)
      const { refreshToken } = (await replica.refresh(free.refreshToken)).json()
      t.equal((await replica.post('/auth/logout', { refreshToken })).statusCode, 204)
      t.equal((await k.query(WAITING)).length, connections)
    })
    const { 200: won = 0, 204: loggedOut, 401: refused = 0 } = statuses(await Promise.all(waiting))
    t.same([loggedOut, won + refused, won <= locked], [6 * locked, 6 * locked, true])
    for (const person of held) t.notOk(await isAlive(k, person))
  })
}

t.test('a session that stays locked gives 503, and goes on afterwards', needsPostgres, async (t) => {
  const replica = await startApp(t, { beside: k, databaseTimeout: '1s' })
  const [held] = await crowd(1)
  const { refreshToken } = held
  await whileLocked(t, [held], async () => {
    const paths = ['/auth/refresh', '/auth/logout'].flatMap((path) => [path, path, path])
    const answers = await Promise.all(paths.map((path) => replica.post(path, { refreshToken })))
    t.same(statuses(answers), { 503: 6 })
    t.ok(
      answers.some((answer) => answer.json().code === 'busy'),
      'the line in memory has a time limit too',
    )
  })
  t.equal((await replica.refresh(refreshToken)).statusCode, 200)
})
