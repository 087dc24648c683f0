import { newOrigin, newUser } from './fixtures.ts'

const DAY = 86_400

export default function refreshRotation(t, context) {
  const { app, pool, write, passTime } = context
  const { refreshRotation: store, sessionStore, identityDirectory } = app
  const begin = ({ binding }) =>
    write(store.begin, { ...binding, assurance: 'multi_factor', amr: ['pwd', 'mfa'] }, newOrigin())
  const rotate = ({ refreshToken }) => store.rotate(pool, refreshToken, store.childOf(refreshToken))

  t.test('a token rotates once, into the same family', async (t) => {
    const user = await newUser(context)
    const parent = await begin(user)
    const child = await rotate(parent)
    const { sessionId, authTime } = parent
    t.type(authTime, 'number')
    t.hasStrict(child, {
      sessionId,
      authTime,
      email: user.email,
      emailVerified: false,
      assurance: 'multi_factor',
      amr: ['pwd', 'mfa'],
      refreshExpiresIn: 14 * DAY,
    })
    t.equal(await rotate(parent), undefined)
    t.equal(await store.findUnused(pool, parent.refreshToken), undefined)
    t.type((await store.inspect(pool, parent.refreshToken)).rotatedAgo, 'number')
  })

  t.test('a child that names another session is not stored, and spends nothing', async (t) => {
    const user = await newUser(context)
    const [one, other] = [await begin(user), await begin(user)]
    t.equal(await store.rotate(pool, one.refreshToken, store.childOf(other.refreshToken)), undefined)
    t.ok(await rotate(one))
  })

  t.test('pruning keeps the last minute and the last hundred, and a pruned token is still traced', async (t) => {
    const first = await begin(await newUser(context))
    let last = first
    for (let i = 0; i < 130; i++) last = await rotate(last)
    t.equal(await store.prune(pool, first.sessionId), 0)
    await passTime(60)
    // The embedded clock can give two rotations the same time, and both then stay.
    const pruned = await store.prune(pool, first.sessionId)
    t.ok(pruned > 25 && pruned <= 30, `${pruned} of 130`)
    t.equal(await store.inspect(pool, first.refreshToken), undefined)
    t.hasStrict(await store.trace(pool, first.refreshToken), { sessionId: first.sessionId, rotatedAgo: Infinity })
    t.ok(await rotate(last))
  })

  t.test('rotated and revoked are separate facts', async (t) => {
    const user = await newUser(context)
    const [ended, kept] = [await begin(user), await begin(user)]
    const revoke = (filter) => write(sessionStore.revoke, user.subjectId, 'logout', filter)
    t.equal(await revoke({ provider: 'another' }), 0)
    t.equal(await revoke({ except: kept.sessionId }), 1)
    t.equal(await revoke({ id: ended.sessionId }), 0, 'a family is revoked once')
    t.hasStrict(await store.inspect(pool, ended.refreshToken), { sessionEnded: true, rotatedAgo: null })
    t.equal(await rotate(ended), undefined)
    t.equal(await sessionStore.isLive(pool, ended.sessionId), false)
    t.equal(await sessionStore.isLive(pool, kept.sessionId), true)
  })

  t.test('a token lasts 14 days, and none outlives the 30 of its family', async (t) => {
    const user = await newUser(context)
    const [idle, busy] = [await begin(user), await begin(user)]
    await passTime(13 * DAY)
    const second = await rotate(busy)
    await passTime(DAY)
    t.equal(await rotate(idle), undefined)
    await passTime(12 * DAY)
    const last = await rotate(second)
    t.equal(last.refreshExpiresIn, last.sessionExpiresIn)
    await passTime(4 * DAY)
    t.equal(await rotate(last), undefined)
    t.equal(await sessionStore.isLive(pool, last.sessionId), false)
  })

  for (const [name, stop] of Object.entries({
    subject: ({ subjectId }) => write(identityDirectory.updateSubject, { id: subjectId, version: 1 }, 'disabled'),
    binding: ({ binding }) => write(identityDirectory.appendBinding, { ...binding, version: 2, state: 'revoked' }),
  })) {
    t.test(`a session is dead when its ${name} is, even if nobody revoked it`, async (t) => {
      const user = await newUser(context)
      const grant = await begin(user)
      await stop(user)
      t.equal(await rotate(grant), undefined)
      t.equal(await store.findUnused(pool, grant.refreshToken), undefined)
      t.equal(await sessionStore.isLive(pool, grant.sessionId), false)
    })
  }

  t.test('a sweep takes ended families with their tokens, and leaves live ones', async (t) => {
    const user = await newUser(context)
    const [ended, live] = [await begin(user), await begin(user)]
    await write(sessionStore.revoke, user.subjectId, 'logout', { id: ended.sessionId })
    await passTime(2 * DAY)
    await write(sessionStore.sweep, 500)
    t.equal(await store.inspect(pool, ended.refreshToken), undefined)
    t.ok(await rotate(live))
  })
}
