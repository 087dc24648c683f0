import { once } from 'node:events'
import type { Socket } from 'node:net'
import { text } from 'node:stream/consumers'
import { SMTPServer } from 'smtp-server'
import { freePort } from '../../test/support/programs.ts'
import { Breach } from '../users/ledger.ts'
import { sleep, until } from '../wait.ts'

const SUBJECTS = { verification: /^Subject: Confirm/m, reset: /^Subject: Reset/m, notice: /^Subject: .* was changed/m }
/** Longer than a dead sender's lease and the longest back-off together. */
const PATIENCE_SECONDS = 90

export type Mailbox = Awaited<ReturnType<typeof startMailbox>>

/** An SMTP server on loopback that can stop and slow. `downtime` is for how many seconds no sender may be running. */
export async function startMailbox(downtime = 0) {
  const port = await freePort()
  const byRecipient = new Map<string, string[]>()
  const ids = new Set<string | undefined>()
  const sockets = new Set<Socket>()
  let duplicates = 0
  let delay = 0

  function keep(to: string, raw: string): void {
    const id = /^Message-ID:\s*(\S+)/im.exec(raw)?.[1]
    if (ids.has(id)) duplicates++
    ids.add(id)
    byRecipient.set(to, [...(byRecipient.get(to) ?? []), raw.replace(/=\r\n/g, '').replace(/=3D/g, '=')])
  }

  const smtp = new SMTPServer({
    authOptional: true,
    disabledCommands: ['STARTTLS'],
    disableReverseLookup: true,
    onData(stream, { envelope }, done) {
      const to = envelope.rcptTo[0]?.address ?? ''
      text(stream)
        .then((raw) => sleep(delay, raw))
        .then((raw) => keep(to, raw))
        .then(done, () => {})
    },
  })
  smtp.on('error', () => {})
  smtp.server.on('connection', (socket) => sockets.add(socket.on('close', () => sockets.delete(socket))))
  const start = () => once(smtp.server.listen(port, '127.0.0.1'), 'listening')
  await start()

  return {
    settings: { SMTP_URL: `smtp://127.0.0.1:${port}`, MAIL_FROM: 'drill@example.com' },
    start,
    duplicates: () => duplicates,
    stop(): void {
      smtp.server.close()
      for (const socket of sockets) socket.destroy()
    },
    slow(milliseconds: number): void {
      delay = milliseconds
    },
    /** Waits for a mail, and gives the token of its link. */
    async receive(to: string, kind: keyof typeof SUBJECTS): Promise<string> {
      const find = () => byRecipient.get(to)?.find((mail) => SUBJECTS[kind].test(mail))
      const mail = await until(kind, find, PATIENCE_SECONDS + downtime).catch(() => {
        throw new Breach('mail', `The ${kind} mail to ${to} never came`)
      })
      return /#token=([\w-]+)/.exec(mail)?.[1] ?? ''
    },
  }
}
