import { once } from 'node:events'
import { text } from 'node:stream/consumers'
import { SMTPServer } from 'smtp-server'
import { onEnd } from '../support/app.ts'

/** A reply for a handler to refuse with. An array makes a reply of several lines. */
export const refusal = (responseCode, message) => Object.assign(new Error(), { responseCode, message })

/**
 * An SMTP server on loopback. `options` are those of smtp-server, and:
 * - `hold`: a promise that delays each acceptance
 * - `refuseData`: may return a refusal, with which the server answers a whole message
 */
export async function startSmtp(t, port, { hold, refuseData, ...options } = {}) {
  const received = []
  const server = new SMTPServer({
    authOptional: true,
    disabledCommands: ['STARTTLS'],
    disableReverseLookup: true,
    closeTimeout: 1,
    async onData(stream, { envelope, hostNameAppearsAs }, done) {
      // A sender that is stopped midway has sent nothing.
      const raw = await text(stream).catch(() => undefined)
      if (raw === undefined) return
      await hold
      const refused = refuseData?.()
      if (refused) return done(refused)
      const decoded = raw.replace(/=\r\n/g, '').replace(/=3D/g, '=')
      received.push({
        to: envelope.rcptTo.map(({ address }) => address),
        raw,
        text: decoded,
        greeting: hostNameAppearsAs,
      })
      done()
    },
    ...options,
  })
  server.on('error', () => {})
  await once(server.listen(port, '127.0.0.1'), 'listening')
  onEnd(t, () => new Promise((resolve) => server.close(resolve)))
  return received
}
