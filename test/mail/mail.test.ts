import t from 'tap'
import { newEmail, PASSWORD, SECRETS, startApp, tokenIn } from '../support/app.ts'
import { eventually } from '../support/process.ts'
import { freePort, needsPostgres } from '../support/programs.ts'
import { refusal, startSmtp } from './smtp.ts'

async function start(t, options) {
  const port = await freePort()
  const k = await startApp(t, { smtpUrl: `smtp://127.0.0.1:${port}`, mailFrom: 'Acme <id@example.com>', ...options })
  const register = async (email = newEmail()) =>
    (await k.post('/auth/register', { email, password: PASSWORD })).statusCode
  const queue = () => k.query('select * from keyturn.outbox order by created_at')
  const notify = (to = newEmail()) =>
    k.app.db.transaction((tx) => k.app.mailer.queue(tx, { kind: 'password_changed', to }))
  return { k, port, register, notify, queue }
}

t.test('mail leaves by itself over SMTP, as text and HTML, and its link works', async (t) => {
  const { k, port, register, queue } = await start(t, { productName: 'Acme <b>', core: { background: true } })
  const received = await startSmtp(t, port)
  await register('ada@example.com')
  const mail = await eventually(() => received[0])
  t.same(mail.to, ['ada@example.com'])
  t.match(mail.text, /From: Acme <id@example.com>[\s\S]*text\/plain[\s\S]*text\/html[\s\S]*Acme &#60;b&#62;/)
  t.equal((await k.post('/auth/verify-email', { token: tokenIn(mail), password: PASSWORD })).statusCode, 204)
  t.ok(await eventually(async () => (await queue())[0].sealed === null), 'the queue forgets what it has sent')
})

t.test('a dead server changes no response, and the mail arrives after a growing back-off', async (t) => {
  const { k, port, register, queue } = await start(t)
  t.equal(await register(), 202)
  for (let i = 0; i < 5; i++) {
    await k.passTime(60)
    await k.app.mailer.flush()
  }
  const received = await startSmtp(t, port)
  await k.app.mailer.flush()
  t.match(await queue(), [{ state: 'pending', attempts: 5, last_error: /ESOCKET|ECONN/ }])
  await k.passTime(17)
  await k.app.mailer.flush()
  t.equal(received.length, 1)
})

t.test('requests are answered while the server hangs', async (t) => {
  const { port, register } = await start(t, { core: { background: true } })
  let release
  const received = await startSmtp(t, port, {
    hold: new Promise((resolve) => {
      release = resolve
    }),
  })
  t.same([await register(), await register(), await register()], [202, 202, 202])
  t.equal(received.length, 0)
  release()
  t.ok(await eventually(() => received.length === 3))
})

t.test('one mail that hangs holds up no other', async (t) => {
  const sent = []
  const send = ({ to }) => (to === 'slow@example.com' ? new Promise(() => {}) : Promise.resolve(sent.push(to)))
  const { app } = await startApp(t, { core: { background: true, mailTransport: { send } } })
  const queue = (to) => app.db.transaction((tx) => app.mailer.queue(tx, { kind: 'password_changed', to }))
  await queue('slow@example.com')
  for (let i = 0; i < 12; i++) await queue(newEmail())
  t.ok(await eventually(() => sent.length === 12, 20))
})

t.test('a refused recipient is final and visible; a deferral or a refused sender is retried', async (t) => {
  const { k, port, register, notify, queue } = await start(t)
  let senderRefused = true
  await startSmtp(t, port, {
    onMailFrom: (_from, _session, done) => done(senderRefused ? refusal(550, 'Not you') : null),
    onRcptTo: ({ address }, _session, done) =>
      done(refusal(address.startsWith('gone') ? 550 : 451, `<${address}> User unknown`)),
  })
  await register('gone@example.com')
  await notify('full@example.com')
  await k.app.mailer.flush()
  t.match(await queue(), [{ state: 'pending' }, { state: 'pending' }])
  senderRefused = false
  for (let i = 0; i < 2; i++) {
    await k.passTime(60)
    await k.app.mailer.flush()
  }
  t.match(await queue(), [
    { state: 'failed', last_error: /550/ },
    { state: 'pending', last_error: /451/ },
  ])
  t.equal((await k.events('mail_failed')).length, 1)
  t.equal(k.logs.filter((line) => /refused for good/.test(line.msg)).length, 1)
  await k.passTime(5 * 86_400)
  await k.app.mailer.flush()
  t.equal((await queue())[1].state, 'failed', 'deferrals end after five days')
  t.notMatch(JSON.stringify([k.logs, await queue(), await k.events('mail_failed')]), /@example\.com/)
})

t.test('replicas send each mail once, and take over from a sender that died', needsPostgres, async (t) => {
  const one = await startApp(t)
  const two = await startApp(t, { beside: one })
  await one.app.db.transaction(async (tx) => {
    for (let i = 0; i < 40; i++) await one.app.mailer.queue(tx, { kind: 'password_changed', to: newEmail() })
  })
  await one.app.db.transaction((tx) => one.app.outbox.claim(tx, 1, 600))
  await Promise.all([one.app.mailer.flush(), two.app.mailer.flush()])
  t.equal(one.mailbox.length, 39)
  await one.passTime(601)
  await two.app.mailer.flush()
  t.same([one.mailbox.length, new Set(one.mailbox.map((mail) => mail.to)).size], [40, 40])
})

t.test('queued mail waits for the key that opens it', needsPostgres, async (t) => {
  const old = await startApp(t)
  await old.post('/auth/register', { email: newEmail(), password: PASSWORD })
  const authEncryptionKey = 'the next encryption key, just as long'
  await (await startApp(t, { beside: old, authEncryptionKey })).app.mailer.flush()
  t.equal(old.mailbox.length, 0)
  await old.passTime(60)
  const both = await startApp(t, {
    beside: old,
    authEncryptionKey,
    authEncryptionKeyPrevious: SECRETS.authEncryptionKey,
  })
  await both.app.mailer.flush()
  t.equal(old.mailbox.length, 1)
})

t.test('a server that answers 421 is down, so its mail is kept however long that lasts', async (t) => {
  const { k, port, notify, queue } = await start(t)
  await startSmtp(t, port, { onRcptTo: (_to, _session, done) => done(refusal(421, 'Shutting down')) })
  await notify()
  await k.passTime(6 * 86_400)
  await k.app.mailer.flush()
  t.match(await queue(), [{ state: 'pending', last_error: /421/ }])
})

t.test('a message that is greylisted after DATA is deferred, and not tried for ever', async (t) => {
  const { k, port, notify, queue } = await start(t)
  await startSmtp(t, port, { refuseData: () => refusal(451, 'Later') })
  await notify()
  await k.passTime(6 * 86_400)
  await k.app.mailer.flush()
  t.match(await queue(), [{ state: 'failed', last_error: /451/ }])
})

t.test('an internationalised address gets its mail', async (t) => {
  const { k, port, register } = await start(t)
  const received = await startSmtp(t, port)
  await register('zoë@bücher.example')
  await k.app.mailer.flush()
  t.match(received, [{ to: ['zoë@bücher.example'] }])
})
