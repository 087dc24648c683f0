import { once } from 'node:events'
import { chmodSync, readFileSync, writeFileSync } from 'node:fs'
import { request } from 'node:http'
import { connect } from 'node:net'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { onEnd, tempDir } from '../support/app.ts'
import { daemon, ROOT } from '../support/process.ts'
import { findProgram } from '../support/programs.ts'

/** A file under deploy/, with each key of `addresses` replaced. A key that is not in the file is an error. */
export function shipped(path, addresses = {}) {
  let content = readFileSync(join(ROOT, 'deploy', path), 'utf8')
  for (const [from, to] of Object.entries(addresses)) {
    if (!content.includes(from)) throw new Error(`deploy/${path} does not hold ${from}`)
    content = content.replaceAll(from, to)
  }
  return content
}

/** One request to loopback. Unlike fetch, it sends `headers`, a list of pairs, exactly as they are written. */
export async function send(port, { method = 'GET', path = '/', headers = [], body } = {}) {
  const raw = [['Host', `127.0.0.1:${port}`], ...headers].flat()
  const outgoing = request({ host: '127.0.0.1', port, method, path, headers: raw, agent: false })
  const [response] = await once(outgoing.end(body), 'response')
  return { status: response.statusCode, headers: response.headers, body: await text(response) }
}

function isListening(port) {
  return new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1', () => {
      socket.destroy()
      resolve(true)
    }).on('error', () => resolve(false))
  })
}

/** Runs a program until the test ends, and returns once `isReady`. */
async function start(t, program, args, port, isReady) {
  const { stop, output } = await daemon(t, [findProgram(program), ...args], isReady, { env: {} })
  // A kill would leave nginx's workers running.
  onEnd(t, () => stop('SIGTERM'))
  return { port, url: `http://127.0.0.1:${port}`, output }
}

/** Starts nginx with `config` as the inside of its http block. `port` is one that the config listens on. */
export function startNginx(t, config, port) {
  const folder = tempDir(t)
  // Started by root, the workers run as nobody, and keep large bodies in here.
  chmodSync(folder, 0o755)
  const paths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((use) => `${use}_temp_path ${use};`)
  const file = join(folder, 'nginx.conf')
  writeFileSync(file, `daemon off; pid nginx.pid; events {}\nhttp { access_log off; ${paths.join(' ')}\n${config}\n}`)
  return start(t, 'nginx', ['-p', folder, '-c', file, '-e', 'stderr', '-g', 'error_log stderr;'], port, () =>
    isListening(port),
  )
}

/** Starts Traefik with `config` as its dynamic configuration, which must route `/` on the entry point `web`. */
export function startTraefik(t, config, port) {
  const folder = tempDir(t)
  const dynamic = join(folder, 'dynamic.yml')
  const file = join(folder, 'traefik.yml')
  writeFileSync(dynamic, config)
  writeFileSync(
    file,
    JSON.stringify({
      global: { checkNewVersion: false, sendAnonymousUsage: false },
      entryPoints: { web: { address: `127.0.0.1:${port}`, transport: { lifeCycle: { graceTimeOut: '1s' } } } },
      providers: { file: { filename: dynamic, watch: false } },
    }),
  )
  // It listens before it has read its routes, and answers 404 meanwhile.
  const isReady = async () => (await isListening(port)) && (await send(port)).status !== 404
  return start(t, 'traefik', [`--configFile=${file}`], port, isReady)
}
