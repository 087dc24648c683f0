import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { setTimeout } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { envName } from '../../plugins/platform/settings.ts'
import { COMPILED, onEnd } from './app.ts'
import { freePort } from './programs.ts'

/** The working tree, even when this file runs from a compiled copy of it. */
export const ROOT = COMPILED ? process.env.TEST_SOURCE_ROOT : fileURLToPath(new URL('../..', import.meta.url))
export const KEYTURN = COMPILED
  ? [process.execPath, fileURLToPath(new URL('../../cli/main.js', import.meta.url))]
  : [process.execPath, '--import', import.meta.resolve('tsx'), `${ROOT}cli/main.ts`]

/** An environment with these settings, given as options, and none from the developer's shell. */
export function environment(options = {}) {
  const settings = Object.entries(options).filter(([, value]) => value !== undefined)
  const { PATH, HOME, TMPDIR, NODE_COMPILE_CACHE } = process.env
  return {
    PATH,
    HOME,
    TMPDIR,
    NODE_COMPILE_CACHE,
    ...Object.fromEntries(settings.map(([name, value]) => [envName(name), String(value)])),
  }
}

/** Runs the command line to its end. */
export function keyturn(args, options) {
  return new Promise((resolve) => {
    const limits = { env: environment(options), timeout: 120_000, maxBuffer: 2 ** 28 }
    // A command ends before optimising PGlite's WebAssembly could pay, and that is 40% of its processor time.
    execFile(KEYTURN[0], ['--liftoff-only', ...KEYTURN.slice(1), ...args], limits, (error, stdout, stderr) =>
      resolve({ status: error ? error.code : 0, stdout, stderr }),
    )
  })
}

/** Polls until `check` gives something truthy, and returns that. */
export async function eventually(check, seconds = 60) {
  const deadline = Date.now() + seconds * 1000
  for (;;) {
    const result = await check()
    if (result) return result
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${check}`)
    await setTimeout(25)
  }
}

/** Starts a program, and waits until `ready`, which is given its output so far, is true. */
export async function daemon(t, [program, ...args], ready, options = { env: environment() }) {
  const child = spawn(program, args, options)
  const exited = once(child, 'exit')
  let output = ''
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => {
      output += chunk
    })
  }
  const stop = async (signal) => {
    child.kill(signal)
    return (await exited)[0]
  }
  onEnd(t, () => stop('SIGKILL'))
  await eventually(() => {
    if (child.exitCode !== null) throw new Error(`${program} exited:\n${output}`)
    return ready(output).catch(() => false)
  })
  return { pid: child.pid, stop, output: () => output }
}

/** Starts `keyturn serve` as a process of its own. */
export async function serve(t, options) {
  const port = options.port ?? (await freePort())
  const listening = async (output) => output.includes('is listening at')
  const server = await daemon(t, [...KEYTURN, 'serve'], listening, { env: environment({ ...options, port }) })
  const url = `http://127.0.0.1:${port}`
  const post = (path, body) =>
    fetch(url + path, { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) })
  return { ...server, url, port, post }
}
