import t from 'tap'
import { newEmail, OPERATOR, startApp } from '../support/app.ts'
import { eventually } from '../support/process.ts'
import { freePort } from '../support/programs.ts'
import { refusal, startSmtp } from './smtp.ts'
import { DEFERRED, RECIPIENT_REFUSED, SENDER_REFUSED } from './smtp-replies.ts'

const DAY = 86_400

async function start(t, options) {
  const port = await freePort()
  const k = await startApp(t, { smtpUrl: `smtp://127.0.0.1:${port}`, mailFrom: 'id@example.com', ...options })
  const queue = (kind, { count = 1, ...envelope } = {}) =>
    k.app.db.transaction(async (tx) => {
      for (let i = 0; i < count; i++) await k.app.mailer.queue(tx, { kind, to: newEmail(), token: 'x', ...envelope })
    })
  const unsent = async () => (await k.app.adminQueries.mail({})).mail
  async function flushAfter(seconds) {
    await k.passTime(seconds)
    await k.app.mailer.flush()
  }
  return { k, port, queue, unsent, flushAfter }
}

t.test('only a verdict on the recipient is final', async (t) => {
  const { k, port, queue, unsent, flushAfter } = await start(t)
  let replies = {}
  const received = await startSmtp(t, port, {
    onRcptTo: (_to, _session, done) => done(replies.RCPT),
    refuseData: () => replies.DATA,
  })
  for (const [cases, first, afterSixDays] of [
    [SENDER_REFUSED, 'pending', 'pending'],
    [DEFERRED, 'pending', 'failed'],
    [RECIPIENT_REFUSED, 'failed', 'failed'],
  ]) {
    for (const [server, command, reply] of cases) {
      await t.test(`${server}: ${reply.slice(0, 60).split('\n')[0]}`, async (t) => {
        await k.query('delete from keyturn.outbox')
        received.length = 0
        const lines = reply.slice(4).split('\n')
        replies = { [command]: refusal(Number(reply.slice(0, 3)), lines.length > 1 ? lines : lines[0]) }
        await queue('password_changed')
        await flushAfter(0)
        t.match(await unsent(), [{ state: first, lastError: /^\d+( \d\.[\d.]+)?/.exec(reply)[0] }])
        await flushAfter(6 * DAY)
        t.match(await unsent(), [{ state: afterSixDays }])
        replies = {}
        await flushAfter(600)
        t.equal(received.length, afterSixDays === 'pending' ? 1 : 0)
      })
    }
  }
  t.notMatch(JSON.stringify([k.logs, await k.events('mail_failed')]), /@example\.com/)
})

t.test('invitations go last, and those of an import last of all', async (t) => {
  const { k, port, queue } = await start(t)
  const received = await startSmtp(t, port)
  await queue('set_initial_password', { count: 30, bulk: true })
  await queue('set_initial_password', { to: 'guest@example.com' })
  await queue('set_initial_password', { count: 30 })
  await queue('password_reset', { to: 'ada@example.com' })
  const send = t.capture(k.app.mailTransport, 'send', k.app.mailTransport.send)
  await k.app.mailer.flush()
  const first = send.calls.slice(0, 4).map(({ args }) => args[0].to)
  t.ok(first.includes('ada@example.com') && first.includes('guest@example.com'))
  t.equal(received.length, 62, 'one flush still sends them all')
})

t.test('invitations that hang leave a connection free, even if they were queued without a priority', async (t) => {
  const { k, port, queue } = await start(t)
  let release
  const released = new Promise((resolve) => {
    release = resolve
  })
  let hanging = 0
  const received = await startSmtp(t, port, {
    onRcptTo({ address }, _session, done) {
      if (address === 'ada@example.com') return done()
      hanging++
      released.then(() => done())
    },
  })
  await queue('set_initial_password', { count: 20 })
  await k.query('update keyturn.outbox set priority = default')
  const flushed = k.app.mailer.flush()
  await eventually(() => hanging >= 4)
  await queue('password_reset', { to: 'ada@example.com' })
  await t.resolves(eventually(() => received.length === 1, 10))
  release()
  await flushed
  t.equal(received.length, 21)
})

t.test('mail whose link has expired is not sent, and the operator sees why', async (t) => {
  const lifetimes = { passwordResetLifetime: '30m', emailChangeLifetime: '2h' }
  const { k, port, queue, unsent, flushAfter } = await start(t, lifetimes)
  const received = await startSmtp(t, port)
  const links = { password_reset: 1800, email_change: 7200, email_verification: 2 * DAY, set_initial_password: 7 * DAY }
  for (const [kind, lifetime] of Object.entries(links)) {
    await queue(kind)
    await k.passTime(120)
    await queue(kind, { to: 'in-time@example.com' })
    await flushAfter(lifetime - 120)
    t.same(
      received.splice(0).flatMap(({ to }) => to),
      ['in-time@example.com'],
      kind,
    )
  }
  const expired = await unsent()
  t.match(expired, Array(4).fill({ state: 'failed', lastError: 'link expired' }))
  t.match(await k.events('mail_failed'), [{ reason: 'link expired' }])

  t.equal(await k.app.adminQueries.retryMail(undefined, OPERATOR), 0)
  await t.rejects(k.app.adminQueries.retryMail(expired[0]?.id, OPERATOR), {
    code: 'invalid_request',
    message: /expired/,
  })
  await queue('password_changed')
  await flushAfter(20 * DAY)
  t.match([received.length, received[0]?.text], [1, /was changed/], 'a notice does not expire')
  t.same(
    (await unsent()).map(({ lastError }) => lastError),
    Array(4).fill('link expired'),
  )
})

t.test('a retry leaves out refused mail whose link has expired since, and says so', async (t) => {
  const { k, port, queue, unsent, flushAfter } = await start(t)
  let reply = refusal(550, '5.1.1 User unknown')
  const received = await startSmtp(t, port, { onRcptTo: (_to, _session, done) => done(reply) })
  await queue('password_reset')
  await queue('email_verification')
  await flushAfter(0)
  reply = undefined
  await k.passTime(3600)
  t.equal(await k.app.adminQueries.retryMail(undefined, OPERATOR), 1)
  await flushAfter(0)
  t.equal(received.length, 1)
  t.match(await unsent(), [{ kind: 'password_reset', state: 'failed', lastError: 'link expired' }])
})

t.test('a database clock that steps back does not hold mail', async (t) => {
  const { k, port, queue, flushAfter } = await start(t)
  await queue('password_reset')
  await flushAfter(0)
  await queue('password_reset', { to: 'new@example.com' })
  const received = await startSmtp(t, port)
  await flushAfter(-7200)
  t.match(received, [{ to: ['new@example.com'] }])
  t.equal(received.length, 1, 'mail that another replica may be sending waits for one lease')
  t.equal(await k.app.outbox.oldestAge(k.app.db.pool), 0)
  await flushAfter(15)
  t.equal(received.length, 2)
  await queue('password_reset')
  await flushAfter(-300)
  t.equal(received.length, 3, 'nor does a small step')
})
