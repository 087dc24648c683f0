import { newEmail } from '../../support/app.ts'
import { newUser } from './fixtures.ts'

export default function accounts(t, context) {
  const { app, pool, write } = context
  const store = app.accounts

  t.test('an address has one account', async (t) => {
    const { email, subjectId } = await newUser(context)
    const other = await write(app.identityDirectory.createSubject, 'user')
    t.equal(await write(store.create, { subjectId: other, email, emailVerified: true }), false)
    t.hasStrict((await store.findForLogin(pool, email)).account, {
      subjectId,
      emailVerified: false,
      passwordHash: 'first',
      credentialVersion: 1,
    })
    t.strictSame(await store.findForLogin(pool, newEmail()), { registering: false })
  })

  t.test('a better hash keeps the credential version, and loses to a new password', async (t) => {
    const { subjectId } = await newUser(context)
    await write(store.replaceHash, subjectId, 'first', 'better')
    t.hasStrict(await store.findById(pool, subjectId), { passwordHash: 'better', credentialVersion: 1 })
    await write(store.setPassword, subjectId, 'new')
    await write(store.replaceHash, subjectId, 'better', 'stale')
    t.hasStrict(await store.findById(pool, subjectId), { passwordHash: 'new' })
  })

  t.test('a binding that has moved to another subject no longer admits the first', async (t) => {
    const [first, second] = [await newUser(context), await newUser(context)]
    const moved = { ...first.binding, subjectId: second.subjectId, version: 2, state: 'active' }
    await write(app.identityDirectory.appendBinding, moved)
    t.equal((await store.findThroughBinding(pool, first.binding)).state, 'revoked')
    t.hasStrict(await store.findThroughBinding(pool, second.binding), { status: 'active', state: 'active' })
  })
}
