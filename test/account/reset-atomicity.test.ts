import t from 'tap'
import { NEW_PASSWORD } from '../races/endings.ts'
import { isAlive } from '../races/pair.ts'
import { startApp } from '../support/app.ts'

t.setTimeout(120_000)
const server = await startApp(t)
const { app } = server

// Every store is watched, so a step that a reset gains later is covered without being listed here.
const { identityDirectory, accounts, accountTokens, sessionStore, lockout, outbox, audit, passwordHasher } = app
const { passwordReset } = accountTokens
const watched = {
  identityDirectory,
  accounts,
  accountTokens,
  passwordReset,
  sessionStore,
  lockout,
  outbox,
  audit,
  passwordHasher,
}
let afterStep: ((step: string) => void) | undefined
for (const [name, store] of Object.entries(watched)) {
  for (const [method, original] of Object.entries(store)) {
    if (typeof original !== 'function') continue
    store[method] = (...args) => {
      const result = original(...args)
      if (!(result instanceof Promise && afterStep)) return result
      return result.then((value) => {
        afterStep(`${name}.${method}`)
        return value
      })
    }
  }
}

/** A user with something for each step to change: a session, a failed login, two links and an unverified address. */
async function arrange() {
  const user = await server.signUp()
  const tokens = await server.signIn(user)
  await server.login({ ...user, password: 'wrong' })
  await server.query(`update keyturn.accounts set email_verified = false where subject_id = '${user.id}'`)
  const otherLink = await server.resetToken(user.email)
  return { user, tokens, otherLink, link: await server.resetToken(user.email) }
}

async function reset(token, onStep?) {
  afterStep = onStep
  const { statusCode } = await server.post('/auth/reset-password', { token, password: NEW_PASSWORD })
  afterStep = undefined
  return statusCode
}

async function assertChangesNothing(t, failingReset) {
  const { lockout_hits: hitsBefore, ...before } = await server.dump()
  t.ok((await failingReset()) >= 500, 'the reset fails')
  const { lockout_hits: hitsAfter, ...after } = await server.dump()
  t.strictSame(after, before)
  // The call itself is counted against its client, in a transaction of its own.
  t.strictSame(
    hitsAfter.filter((hit) => hitsBefore.includes(hit)),
    hitsBefore,
  )
}

t.test('a failure at any step of a reset changes nothing', async (t) => {
  const steps = []
  t.equal(await reset((await arrange()).link, (step) => steps.push(step)), 204)
  for (const step of [
    'passwordReset.consume',
    'accounts.setPassword',
    'sessionStore.revoke',
    'outbox.enqueue',
    'audit.record',
  ]) {
    t.ok(steps.includes(step), `${step} is among the steps`)
  }

  const { user, tokens, link, otherLink } = await arrange()
  for (const [index, step] of steps.entries()) {
    let done = 0
    const failHere = () => {
      if (done++ === index) throw new Error('injected')
    }
    await t.test(`after ${step}`, (t) => assertChangesNothing(t, () => reset(link, failHere)))
  }

  await t.test('at the commit', async (t) => {
    await server.query(`
      create constraint trigger fail_commit after insert on keyturn.audit_events initially deferred
      for each row execute function keyturn.refuse_change('injected')`)
    await assertChangesNothing(t, () => reset(link))
    await server.query('drop trigger fail_commit on keyturn.audit_events')
  })

  await t.test('and the same link then does all of it', async (t) => {
    const mails = (await server.mailTo(user.email)).length
    t.equal(await reset(link), 204)
    t.notOk(await isAlive(server, tokens))
    t.equal(await reset(otherLink), 400)
    t.equal((await server.mailTo(user.email)).length, mails + 1)
    t.equal((await accounts.findById(app.db.pool, user.id)).emailVerified, true)
    t.equal((await server.login(user)).statusCode, 401)
    t.equal((await server.login({ ...user, password: NEW_PASSWORD })).statusCode, 200)
  })
})
