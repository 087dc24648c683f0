import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import postgres from 'postgres'
import { SMTPServer } from 'smtp-server'
import { freePort } from '../../test/support/programs.ts'
import { emails, LOGIN_BODY, PASSWORD } from '../contenders/accounts.ts'
import { newTokens, sealer } from '../contenders/stored.ts'
import type { Workload } from '../load/workload.ts'
import { saturate } from '../load/wrk.ts'
import { atScale, HASHING_TURNS, type Stage } from './scale/at-scale.ts'
import type { Scenario } from './scenario.ts'

const MAILS = 500

async function startSmtp() {
  const port = await freePort()
  const arrivals: number[] = []
  const server = new SMTPServer({
    authOptional: true,
    disabledCommands: ['STARTTLS'],
    disableReverseLookup: true,
    closeTimeout: 1,
    onData: (stream: NodeJS.ReadableStream, _session: unknown, done: () => void) =>
      stream.on('end', () => arrivals.push(performance.now()) && done()).resume(),
  }).on('error', () => {})
  await once(server.listen(port, '127.0.0.1'), 'listening')
  return { url: `smtp://127.0.0.1:${port}`, arrivals, close: () => server.close() }
}

/** Each request has a client address of its own, so the default limits stay on. Mail goes out meanwhile. */
async function withMail({ keyturn, start, onEnd }: Stage) {
  const smtp = await startSmtp()
  const { origin } = await start({
    SMTP_URL: smtp.url,
    MAIL_FROM: 'bench@example.com',
    MAIL_DIR: '',
    TRUST_PROXY: '127.0.0.1',
  })
  const sql = postgres(keyturn.databaseUrl, { max: 1 })
  onEnd(smtp.close)
  onEnd(sql.end)
  async function drained() {
    while ((await sql`select from keyturn.outbox where state = 'pending' limit 1`).length > 0) await sleep(20)
  }
  async function rate(path: string, body: string, values: string[], seconds: number) {
    await sql`delete from keyturn.lockout_hits`
    const workload: Workload = { method: 'POST', path, body, values, expect: '', manyClients: true }
    const figure = await saturate(origin, workload, 16, seconds)
    await sleep(250).then(drained)
    return figure
  }
  return { sql, arrivals: smtp.arrivals, drained, rate }
}

export const mailing: Scenario[] = [
  atScale(
    'Registrations',
    async (stage) => {
      const { rate } = await withMail(stage)
      const strangers = () => emails(stage.site.users).map((email) => `${randomUUID()}.${email}`)
      return (seconds) => rate('/auth/register', LOGIN_BODY, strangers(), seconds)
    },
    HASHING_TURNS,
  ),

  atScale('Reset requests', async (stage) => {
    const { rate } = await withMail(stage)
    return (seconds) => rate('/auth/request-password-reset', '{"email":"{}"}', emails(stage.site.users), seconds)
  }),

  atScale(
    'Resets',
    async (stage) => {
      const { sql, rate } = await withMail(stage)
      const { users } = stage.site
      return async (seconds) => {
        const { tokens, hashes } = newTokens(stage.keyturn.env, users)
        await sql`
        insert into keyturn.account_tokens (hash, purpose, subject_id, email, expires_at)
        select hash, 'password_reset', 'usr_' || md5(email), email, now() + interval '1 hour'
        from unnest(${hashes}::bytea[], ${emails(users)}::text[]) as links (hash, email)`
        return rate('/auth/reset-password', JSON.stringify({ token: '{}', password: PASSWORD }), tokens, seconds)
      }
    },
    HASHING_TURNS,
  ),

  atScale('Queued mails sent', async (stage) => {
    const { sql, arrivals, drained } = await withMail(stage)
    const seal = sealer(stage.keyturn.env)
    return async () => {
      const ids = Array.from({ length: MAILS }, () => randomUUID())
      const sealed = ids.map((id) => seal(`mail ${id}`, Buffer.from('{"to":"reader@example.com"}')))
      arrivals.length = 0
      await sql`
        insert into keyturn.outbox (id, sealed, kind)
        select *, 'password_changed' from unnest(${ids}::uuid[], ${sealed}::bytea[])`
      await drained()
      if (arrivals.length !== MAILS) throw new Error(`${arrivals.length} of ${MAILS} mails arrived.`)
      // From the first arrival: mail that no request has queued waits for the next poll.
      return ((MAILS - 1) * 1000) / (Math.max(...arrivals) - Math.min(...arrivals))
    }
  }),
]
