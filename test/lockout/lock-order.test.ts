import { setTimeout } from 'node:timers/promises'
import t from 'tap'
import { PASSWORD, startApp } from '../support/app.ts'
import { useCheapHasher } from '../support/cheap-hasher.ts'

const k = await startApp(t)
useCheapHasher(k)

async function untilBlocked() {
  const waiting = `select 1 from pg_stat_activity where datname = current_database() and wait_event = 'advisory'`
  while ((await k.query(waiting)).length === 0) await setTimeout(10)
}

t.test('an unlock does not deadlock with a signed-in user who has just corrected a typo', async (t) => {
  const { db, lockout } = k.app
  const user = await k.signUp()
  const { accessToken: token } = await k.signIn(user)
  const change = (currentPassword) =>
    k.post('/account/password', { currentPassword, newPassword: 'a wholly different password' }, { token })
  await change('a typo')

  // These are the steps of an unlock, with the user's request arriving between them.
  const bucket = lockout.emailBucket(user.email)
  const { changing } = await db.transaction(async (tx) => {
    await lockout.clear(tx, bucket)
    const changing = Promise.resolve(change(PASSWORD))
    await untilBlocked()
    await lockout.clearGuesses(tx, bucket)
    return { changing }
  })
  t.equal((await changing).statusCode, 204)
  t.same(await k.query('select id from keyturn.lockout_hits where target is not null'), [])
})
