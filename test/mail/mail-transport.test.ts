import dns from 'node:dns'
import { once } from 'node:events'
import { createServer } from 'node:net'
import os from 'node:os'
import { mock } from 'node:test'
import { setImmediate as turn } from 'node:timers/promises'
import Fastify from 'fastify'
import plugin from 'fastify-plugin'
import t from 'tap'
import mailTransport from '../../plugins/mail/transport.ts'
import { onEnd } from '../support/app.ts'
import { eventually } from '../support/process.ts'
import { freePort } from '../support/programs.ts'
import { startSmtp } from './smtp.ts'

const MAIL = { id: 'id', to: 'ada@example.com', subject: 'Hello', text: 'Hello', html: '<p>Hello</p>' }

async function start(
  t,
  port,
  { host = '127.0.0.1', mailFrom = 'id@example.com', publicUrl = 'https://id.example.com', query = '' } = {},
) {
  const app = Fastify()
  const settings = { smtpUrl: `smtp://${host}:${port}${query}`, mailFrom, publicUrl }
  app.register(plugin(async () => void app.decorate('settings', settings), { name: 'keyturn-settings' }))
  await app.register(mailTransport)
  onEnd(t, () => app.close())
  return { app, send: () => app.mailTransport.send(MAIL) }
}

t.test("the sender's name is shown as it was written", async (t) => {
  const port = await freePort()
  const received = await startSmtp(t, port)
  for (const [name, shown] of [
    ['Acme: Accounts', '"Acme: Accounts" '],
    ['Acme (EU)', '"Acme (EU)" '],
    ['Vinyl 12"', '"Vinyl 12\\"" '],
    ['"Acme, \\"Inc.\\""', '"Acme, \\"Inc.\\"" '],
    ['Zoë', '=?UTF-8?Q?Zo=C3=AB?= '],
  ]) {
    const { send } = await start(t, port, { mailFrom: `${name} <id@example.com>` })
    await t.resolves(send())
    t.equal(/^From: (.*)/m.exec(received.pop()?.raw)?.[1], `${shown}<id@example.com>`)
  }
})

t.test('the greeting names a domain, even on a host that has none', async (t) => {
  const port = await freePort()
  const received = await startSmtp(t, port)
  const hostname = mock.method(os, 'hostname')
  onEnd(t, () => hostname.mock.restore())
  for (const [machine, options, greeting] of [
    ['3f2a9c1b7d4e', {}, 'id.example.com'],
    ['localhost.localdomain', {}, 'id.example.com'],
    ['web1.example.net', {}, 'web1.example.net'],
    ['web1', { publicUrl: 'http://localhost:3000', mailFrom: 'Acme <id@bücher.example>' }, 'xn--bcher-kva.example'],
    ['web1', { publicUrl: 'https://192.0.2.1' }, 'example.com'],
    ['web1', { query: '?name=mail.example.org' }, 'mail.example.org'],
  ]) {
    hostname.mock.mockImplementation(() => machine)
    await (await start(t, port, options)).send()
    t.equal(received.pop().greeting, greeting)
  }
})

t.test('a sender that cannot be used does not make the failure final', async (t) => {
  const port = await freePort()
  await startSmtp(t, port)
  await t.rejects((await start(t, port, { mailFrom: 'Acme <id@example.com,>' })).send(), { permanent: false })
  await t.rejects((await start(t, port)).app.mailTransport.send({ ...MAIL, to: 'a@b,' }), { permanent: true })
})

t.test('a connection is kept for as long as the server allows, and replaced without a failure', async (t) => {
  const port = await freePort()
  const counts = new Map()
  const received = await startSmtp(t, port, {
    onMailFrom(_from, { id }, done) {
      counts.set(id, (counts.get(id) ?? 0) + 1)
      done(counts.get(id) > 120 ? Object.assign(new Error('Too many messages'), { responseCode: 421 }) : null)
    },
  })
  const { send } = await start(t, port)
  for (let i = 0; i < 125; i++) await send()
  t.same([received.length, [...counts.values()]], [125, [121, 5]])
})

t.test('closing ends a delivery that hangs', async (t) => {
  const port = await freePort()
  const seen = []
  await startSmtp(t, port, { onRcptTo: () => seen.push('recipient'), onClose: () => seen.push('closed') })
  const { app, send } = await start(t, port)
  send().catch((error) => seen.push(error.permanent))
  await eventually(() => seen.length === 1)
  await app.close()
  await eventually(() => seen.length === 3)
  t.same(new Set(seen), new Set(['recipient', 'closed', false]))
})

t.test('a server may take 25 seconds to greet', async (t) => {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  onEnd(t, () => void server.close())
  const { app } = await start(t, server.address().port)
  mock.timers.enable({ apis: ['setTimeout'] })
  const verified = app.mailTransport.verify().catch((error) => error.message)
  const [socket] = await once(server, 'connection')
  await turn()
  mock.timers.tick(25_000)
  mock.timers.reset()
  socket.on('error', () => {}).on('data', () => socket.write('250 OK\r\n'))
  socket.write('220 Ready\r\n')
  t.equal(await verified, true)
})

t.test('no name server is asked where localhost is', async (t) => {
  const port = await freePort()
  const received = await startSmtp(t, port)
  const asked = mock.method(dns.Resolver.prototype, 'resolve4', (_name, done) => done(null, ['127.0.0.1']))
  mock.method(dns.Resolver.prototype, 'resolve6', (_name, done) => done(null, []))
  onEnd(t, () => mock.restoreAll())
  await (await start(t, port, { host: 'localhost' })).send()
  t.same([received.length, asked.mock.callCount()], [1, 0])
})
