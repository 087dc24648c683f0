import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { Agent, request } from 'node:http'
import { connect } from 'node:net'
import t from 'tap'
import { affordableHashes } from '../../plugins/password/container-limits.ts'
import { newAddress, newEmail, SECRETS, startApp, tempDir } from '../support/app.ts'
import { serve } from '../support/process.ts'
import { needsPostgres } from '../support/programs.ts'

const CAP_MB = 256
const LOGINS = 2000
const ROUNDS = 4
const needsLinux = process.platform === 'linux' ? needsPostgres : { skip: 'needs Linux' }

/** Sends a head and part of a body, and resolves to the status of whatever comes back. */
async function unfinished(port, length, sent) {
  const socket = connect(port, '127.0.0.1')
  socket.write(
    `POST /auth/login HTTP/1.1\r\nHost: x\r\nX-Forwarded-For: ${newAddress()}\r\nContent-Type: application/json\r\nContent-Length: ${length}\r\n\r\n${' '.repeat(sent)}`,
  )
  const [answer] = await once(socket, 'data')
  socket.destroy()
  return Number(String(answer).split(' ')[1])
}

t.test(
  'in 256 MB, a flood of logins, slow bodies and oversize bodies is answered while refresh goes on',
  needsLinux,
  async (t) => {
    t.setTimeout(280_000)
    const k = await startApp(t)
    let { refreshToken } = await k.signIn(await k.signUp())
    // The flags are those of the Kubernetes manifests. Every request has a client of its own, so no limit per client helps.
    const nodeOptions = '--max-old-space-size=128 --max-semi-space-size=8'
    const server = await serve(t, {
      ...SECRETS,
      ...k.store,
      mailDir: tempDir(t),
      trustProxy: '127.0.0.1',
      nodeOptions,
      hashConcurrency: affordableHashes(undefined, CAP_MB * 2 ** 20),
    })
    const post = (agent, path, body) =>
      new Promise((resolve, reject) => {
        const headers = { 'content-type': 'application/json', 'x-forwarded-for': newAddress() }
        request(server.url + path, { method: 'POST', agent, headers }, async (response) => {
          resolve({ status: response.statusCode, ...JSON.parse(Buffer.concat(await response.toArray())) })
        })
          .on('error', reject)
          .end(JSON.stringify(body))
      })

    let flooding = true
    const refreshes = []
    const refreshing = (async () => {
      const agent = new Agent({ keepAlive: true })
      while (flooding) {
        const answer = await post(agent, '/auth/refresh', { refreshToken })
        refreshToken = answer.refreshToken
        refreshes.push(answer.status)
      }
    })()

    async function guess() {
      const agent = new Agent({ keepAlive: true })
      const codes = []
      for (let i = 0; i < ROUNDS; i++)
        codes.push((await post(agent, '/auth/login', { email: newEmail(), password: 'a guess' })).code)
      agent.destroy()
      return codes
    }
    const many = (count, call) => Promise.all(Array.from({ length: count }, call))
    const [slow, oversize, logins] = await Promise.all([
      many(500, () => unfinished(server.port, 32_000, 31_000)),
      many(500, () => unfinished(server.port, 1e9, 1000)),
      many(LOGINS, guess),
    ])
    flooding = false
    await refreshing

    const kinds = (list) => [...new Set(list)].sort()
    t.same([kinds(slow), kinds(oversize), kinds(logins.flat())], [[408], [413], ['busy', 'invalid_credentials']])
    t.same(kinds(refreshes), [200])
    t.ok(refreshes.length > ROUNDS)
    const peak = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, 'utf8'))[1] / 1024
    t.ok(peak < CAP_MB, `peak memory was ${Math.round(peak)} MiB, over ${refreshes.length} refreshes`)
  },
)
