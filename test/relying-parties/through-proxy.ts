import { once } from 'node:events'
import { createServer, get } from 'node:http'
import { text } from 'node:stream/consumers'
import { onEnd, startApp } from '../support/app.ts'
import { freePort } from '../support/programs.ts'

/** Keyturn on a port of its own, where other programs can reach it. */
export async function startIssuer(t, options = {}) {
  const port = await freePort()
  const url = `http://127.0.0.1:${port}`
  const k = await startApp(t, { publicUrl: url, ...options })
  await k.app.listen({ host: '127.0.0.1', port })
  return { ...k, url, port }
}

/** The service behind a proxy, which answers with the request that it got. Returns its host and port. */
export async function startEcho(t) {
  const server = createServer(({ url, headers }, response) => response.end(JSON.stringify({ url, headers })))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onEnd(t, () => server.close().closeAllConnections())
  return `127.0.0.1:${server.address().port}`
}

/** A person's browser, as far as a proxy can tell: it follows redirects, and keeps each origin's cookies. */
export function newVisitor() {
  const jars = new Map()
  const jar = (url) => {
    const { origin } = new URL(url)
    return jars.get(origin) ?? jars.set(origin, new Map()).get(origin)
  }
  const cookie = (url) => [...jar(url)].map((pair) => pair.join('=')).join('; ')
  function keep(url, lines = []) {
    for (const line of lines) {
      const [, name, value] = /^([^=]+)=([^;]*)/.exec(line)
      value ? jar(url).set(name, value) : jar(url).delete(name)
    }
  }

  /** One request. It avoids fetch, whose Sec-Fetch-Mode header says that a script is asking. */
  async function send(url, headers = {}) {
    const outgoing = get(url, { agent: false, headers: { accept: 'text/html', cookie: cookie(url), ...headers } })
    const [response] = await once(outgoing, 'response')
    keep(url, response.headers['set-cookie'])
    return { url, status: response.statusCode, location: response.headers.location, body: await text(response) }
  }

  /** The page at which the redirects end. */
  async function open(url, redirectsLeft = 10) {
    const page = await send(url)
    if (!page.location) return page
    if (redirectsLeft === 0) throw new Error(`Too many redirects, the last from ${url}`)
    return open(new URL(page.location, url).href, redirectsLeft - 1)
  }

  /** Does what the sign-in page does, and returns the page that it leads to. */
  async function signIn(page, { email, password }) {
    const { origin, searchParams } = new URL(page.url)
    if (!searchParams.has('return_to')) throw new Error(`${page.url} is not the sign-in page:\n${page.body}`)
    const response = await fetch(`${origin}/auth/login`, {
      method: 'POST',
      headers: { origin, cookie: cookie(origin), 'content-type': 'application/json' },
      body: JSON.stringify({ email, password, transport: 'cookie' }),
    })
    if (!response.ok) throw new Error(`Signing in failed: ${await response.text()}`)
    keep(origin, response.headers.getSetCookie())
    return open(new URL(searchParams.get('return_to'), origin).href)
  }

  return { jar, send, open, signIn }
}

/** The request that reached the service. Apache sends its error pages with status 200, so the body decides. */
export function echoed({ url, status, body }) {
  if (!body.startsWith('{"url"')) throw new Error(`${url} did not reach the service: ${status}\n${body}`)
  return JSON.parse(body)
}

export const isSignInPage = ({ url, status }) => status === 200 && new URL(url).searchParams.has('return_to')
