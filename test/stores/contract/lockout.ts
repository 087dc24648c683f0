import { newEmail } from '../../support/app.ts'
import { newOrigin } from './fixtures.ts'

export default function lockout(t, { app: { lockout: store }, pool, write, passTime }) {
  const settle = (origin, bucket, passed) => write(store.settle, origin, bucket, { passed, shared: false })
  async function fail(times, origin, bucket?) {
    for (let i = 0; i < times; i++) await settle(origin, bucket ?? store.emailBucket(newEmail()), false)
  }

  t.test('the state before an attempt decides, and success clears the address', async (t) => {
    const [origin, bucket] = [newOrigin(), store.emailBucket(newEmail())]
    for (let round = 0; round < 2; round++) {
      await fail(4, origin, bucket)
      t.strictSame(await settle(origin, bucket, true), { ip: 0, account: 0 })
    }
    await fail(5, origin, bucket)
    t.ok((await settle(origin, bucket, true)).account > 0)
    await write(store.clear, bucket)
    t.strictSame(await store.peek(pool, origin, bucket), { ip: 0, account: 0 })
  })

  t.test('success does not clear the client, and a blocked client records nothing', async (t) => {
    const [origin, bucket] = [newOrigin(), store.emailBucket(newEmail())]
    await fail(19, origin)
    await settle(origin, bucket, true)
    t.equal((await store.peek(pool, origin, bucket)).ip, 0)
    await fail(1, origin)
    await fail(5, origin, bucket)
    const waits = await store.peek(pool, origin, bucket)
    t.ok(waits.ip > 0)
    t.equal(waits.account, 0)
  })

  t.test('failures leave the window', async (t) => {
    const [origin, bucket] = [newOrigin(), store.emailBucket(newEmail())]
    await fail(4, origin, bucket)
    await passTime(900)
    await fail(4, origin, bucket)
    t.equal((await store.peek(pool, origin, bucket)).account, 0)
  })

  t.test('a quota allows its number of uses, and then opens again', async (t) => {
    const email = newEmail()
    const spend = () => write(store.spendMail, 'password_reset', email)
    t.ok(await spend())
    await passTime(1800)
    for (let i = 0; i < 4; i++) t.ok(await spend())
    t.notOk(await spend())
    await passTime(1801)
    t.same([await spend(), await spend()], [true, false], 'the window slides, with no cool-down')
  })
}
