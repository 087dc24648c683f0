import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { createServer as createTlsServer } from 'node:https'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { newAddress, onEnd, startApp, tempDir } from '../support/app.ts'
import { run } from '../support/built.ts'
import { freePort } from '../support/programs.ts'

async function selfSigned(t) {
  const folder = tempDir(t)
  const args = 'req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=keyturn.test -keyout key -out cert'
  await run('openssl', args.split(' '), { cwd: folder })
  return { key: readFileSync(join(folder, 'key')), cert: readFileSync(join(folder, 'cert')) }
}

/**
 * An app behind a loopback front that answers to any host name and can misbehave. The front also serves an empty page
 * at /blank, and at /echo a stand-in for an app's own API. `faults[path]` may replace the handling of a path.
 */
export async function startRig(t, { host = 'localhost', https = false, allowed = [], ...settings } = {}) {
  const port = await freePort()
  const at = (name) => `${https ? 'https' : 'http'}://${name}:${port}`
  const url = at(host)
  const keyturn = await startApp(t, { publicUrl: url, allowedOrigins: allowed.map(at), ...settings })
  const faults = {}
  const seen = []

  async function handle(request, response) {
    const { method, url: path, headers } = request
    const payload = await buffer(request)
    const entry = { method, path, headers, body: payload.toString() }
    seen.push(entry)
    const answer = (statusCode, rawPayload = '', more = {}) => ({ statusCode, rawPayload, headers: more })
    const forward = async () => {
      if (path === '/blank') return answer(200, '<!doctype html><title>App</title>', { 'content-type': 'text/html' })
      if (path === '/echo') return answer(200, JSON.stringify({ token: headers.authorization, body: entry.body }))
      const result = await keyturn.app.inject({ method, url: path, headers, payload, remoteAddress: newAddress() })
      entry.status = result.statusCode
      return result
    }
    const fault = method !== 'OPTIONS' && faults[path]
    const result = await (fault ? fault({ forward, answer, headers }) : forward())
    if (result) response.writeHead(result.statusCode, result.headers).end(result.rawPayload)
    else response.destroy()
  }

  const listener = (request, response) => handle(request, response).catch(() => response.destroy())
  const server = https ? createTlsServer(await selfSigned(t), listener) : createServer(listener)
  await new Promise((resolve) => server.listen(port, '127.0.0.1', resolve))
  onEnd(t, () => {
    server.close()
    server.closeAllConnections()
  })

  return {
    ...keyturn,
    url,
    at,
    faults,
    calls: (path) => seen.filter((entry) => entry.path === path && entry.method !== 'OPTIONS'),
    thefts: async () => (await keyturn.events('refresh_reuse_detected')).length,

    /** Lets the server commit the next request, and holds its answer back. Resolves then, to a function that sends it. */
    holdNext: (path) =>
      new Promise((committed) => {
        faults[path] = async ({ forward }) => {
          delete faults[path]
          const result = await forward()
          await new Promise((release) => committed(release))
          return result
        }
      }),
  }
}

/** A `storage` for the client. */
export function memory() {
  const values = new Map()
  return {
    values,
    get: async (key) => values.get(key),
    set: async (key, value) => values.set(key, value),
    remove: async (key) => values.delete(key),
  }
}
