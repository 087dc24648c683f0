import { newOrigin } from './fixtures.ts'

export default function audit(t, { app, write, events, query, passTime }) {
  const store = app.audit

  t.test('an event commits with its transaction or not at all', async (t) => {
    const failing = app.db.transaction(async (tx) => {
      await store.record(tx, { kind: 'subject_disabled' })
      throw new Error('injected')
    })
    await t.rejects(failing, { message: 'injected' })
    t.same(await events('subject_disabled'), [])
  })

  t.test("an event outlives its client's address", async (t) => {
    const origin = newOrigin()
    const kept = () => query(`select user_agent from keyturn.audit_clients where address = '${origin.address}'`)
    await write(store.record, { kind: 'user_invited', actor: 'cli', detail: { version: 2 }, origin })
    t.same(await kept(), [{ user_agent: origin.userAgent }])
    await passTime(90 * 86_400)
    await write(store.sweep, 500)
    t.same(await kept(), [])
    const recorded = await events('user_invited')
    t.hasStrict(recorded, [{ actor: 'cli', detail: { version: 2 } }])
    t.notMatch(JSON.stringify(recorded), origin.address)
  })

  t.test('events that a stranger can repeat are kept once a window', async (t) => {
    await app.db.transaction(async (tx) => {
      for (const subjectId of ['usr_a', 'usr_a', 'usr_b', 'usr_a']) {
        await store.record(tx, {
          kind: 'login_failed',
          reason: 'locked',
          subjectId,
          origin: newOrigin(),
          sampled: true,
        })
      }
    })
    t.same(
      (await events('login_failed')).map((event) => event.subject_id),
      ['usr_a', 'usr_b'],
    )
  })
}
