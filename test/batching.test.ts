import { sql } from 'drizzle-orm'
import t from 'tap'
import { batched } from '../db/batch.ts'
import { claimsOf, OPERATOR, startApp } from './support/app.ts'
import { needsPostgres } from './support/programs.ts'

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
  await k.app.levers.setStatus(people[4].id, 'disabled', OPERATOR)
  const expected = people.map(({ id }, index) => (index === 1 || index === 4 ? undefined : id))
  const [lookups, rotations] = [
    t.capture(k.app.families, 'standings', k.app.families.standings),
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
    { token, child: 'one' },
    { token, child: 'two' },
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
