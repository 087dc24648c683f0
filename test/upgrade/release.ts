import { execFile } from 'node:child_process'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { refusal, startSmtp } from '../mail/smtp.ts'
import { newEmail, ORIGIN, PASSWORD, tokenIn } from '../support/app.ts'
import { daemon, environment, eventually, KEYTURN } from '../support/process.ts'
import { freePort } from '../support/programs.ts'

const { RELEASED_DIR } = process.env
export const needsRelease = !RELEASED_DIR && { skip: 'needs RELEASED_DIR, a built copy of the last release' }
export const RELEASED = [process.execPath, join(RELEASED_DIR ?? '', 'dist/cli/main.js')]

/** One installation, with a mail server, on which either release can be started. */
export async function installation(t, store) {
  const smtp = { port: await freePort(), down: false }
  const received = await startSmtp(t, smtp.port, { refuseData: () => smtp.down && refusal(451, 'Try later') })
  const settings = {
    ...store,
    publicUrl: ORIGIN,
    smtpUrl: `smtp://127.0.0.1:${smtp.port}`,
    mailFrom: 'keyturn@example.com',
    // Every request comes from one address.
    rateLimitPerMinute: 0,
    lockoutIpLadder: '1000:1',
  }

  /** Waits for a link to this address that has not been read yet. */
  const link = (email) =>
    eventually(() => {
      const at = received.findIndex((mail) => mail.to.includes(email) && tokenIn(mail))
      return at >= 0 && tokenIn(received.splice(at, 1)[0])
    })

  async function run([program, ...main], ...args) {
    const { stdout } = await promisify(execFile)(program, [...main, '--json', ...args], { env: environment(settings) })
    return JSON.parse(stdout)
  }

  /** Serves, and answers as `startApp` does, so that the helpers for factors work on it. */
  async function serve(program = KEYTURN) {
    const port = await freePort()
    const listening = async (output) => output.includes('is listening at')
    const { stop } = await daemon(t, [...program, 'serve'], listening, { env: environment({ ...settings, port }) })

    async function request(method, path, payload, { token } = {}) {
      const isJson = payload && !(payload instanceof URLSearchParams)
      const response = await fetch(`http://127.0.0.1:${port}${path}`, {
        method,
        headers: {
          ...(isJson && { 'content-type': 'application/json' }),
          ...(token && { authorization: `Bearer ${token}` }),
        },
        body: isJson ? JSON.stringify(payload) : payload,
      })
      const body = await response.text()
      return { statusCode: response.status, body, json: () => JSON.parse(body) }
    }
    const post = (path, payload, extra) => request('POST', path, payload, extra)
    const get = (path, token) => request('GET', path, undefined, { token })
    const login = ({ email, password = PASSWORD }) => post('/auth/login', { email, password })
    return {
      stop: () => stop('SIGTERM'),
      post,
      get,
      login,
      signIn: async (user) => ok(await login(user)).json(),
      async signUp(email = newEmail()) {
        ok(await post('/auth/register', { email, password: PASSWORD }))
        ok(await post('/auth/verify-email', { token: await link(email), password: PASSWORD }))
        return { email }
      },
    }
  }

  return { smtp, link, run, serve }
}

/** The response, if it is a success. */
export function ok(response) {
  if (response.statusCode >= 300) throw new Error(`A request got ${response.statusCode}: ${response.body}`)
  return response
}
