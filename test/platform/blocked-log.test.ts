import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, constants, existsSync, openSync } from 'node:fs'
import { Socket } from 'node:net'
import { join } from 'node:path'
import t from 'tap'
import { newStore, onEnd, SECRETS, tempDir } from '../support/app.ts'
import { environment, eventually, KEYTURN } from '../support/process.ts'
import { freePort, needs } from '../support/programs.ts'

t.setTimeout(240_000)

/** A named pipe that nobody reads until `read` is called. */
function stalledPipe(t) {
  const path = join(tempDir(t), 'log')
  execFileSync('mkfifo', [path])
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK)
  let reader: Socket | undefined
  onEnd(t, () => (reader ? reader.destroy() : closeSync(fd)))
  function read() {
    let text = ''
    reader = new Socket({ fd, writable: false }).setEncoding('utf8').on('data', (chunk) => {
      text += chunk
    })
    return () => text
  }
  return { path, read }
}

function start(t, [program, ...args], path, settings = {}) {
  const output = openSync(path, 'w')
  const child = spawn(program, args, { env: environment(settings), stdio: ['pipe', output, output] })
  closeSync(output)
  onEnd(t, () => child.kill('SIGKILL'))
  return { child, exited: once(child, 'exit') }
}

for (const [name, condition, output] of [
  ['a stalled pipe', needs('mkfifo'), (t) => stalledPipe(t).path],
  ['a full disk', { skip: !existsSync('/dev/full') && 'needs /dev/full' }, () => '/dev/full'],
]) {
  t.test(`with its log on ${name}, the server answers and stops`, condition, async (t) => {
    const port = await freePort()
    const settings = { ...SECRETS, ...(await newStore(t)), mailDir: tempDir(t), port, logLevel: 'debug' }
    const { child, exited } = start(t, [...KEYTURN, 'serve'], output(t), settings)
    const health = async () =>
      (await fetch(`http://127.0.0.1:${port}/healthz`, { method: 'HEAD', signal: AbortSignal.timeout(15_000) })).status
    await eventually(() => health().catch(() => false))
    // Their lines fill a pipe twice over.
    const answers = new Set()
    for (let i = 0; i < 800; i++) answers.add(await health())
    t.same([...answers], [200])
    child.kill('SIGTERM')
    await eventually(() => child.exitCode !== null, 30)
    t.same(await exited, [0, null])
  })
}

t.test(
  'what does not fit the backlog is dropped in whole lines, and counted afterwards',
  needs('mkfifo'),
  async (t) => {
    const LINES = 100_000
    const [pipe, written] = [stalledPipe(t), join(tempDir(t), 'written')]
    const module = new URL(`../../plugins/platform/log-stream${import.meta.url.slice(-3)}`, import.meta.url)
    const program = `
    import { writeFileSync } from 'node:fs'
    import { openLogStream } from '${module}'
    const say = (entry) => log.write(JSON.stringify(entry) + '\\n')
    const log = openLogStream((dropped) => say({ dropped }))
    for (let n = 0; n < ${LINES}; n++) say({ n, text: 'é'.repeat(100) })
    writeFileSync(${JSON.stringify(written)}, '')
    process.stdin.resume().on('end', () => say({ last: true }))`
    const { child, exited } = start(t, [...KEYTURN.slice(0, -1), '--input-type=module', '-e', program], pipe.path)
    await eventually(() => existsSync(written))
    const text = pipe.read()
    await eventually(() => text().includes('dropped'))
    child.stdin.end()
    await exited
    await eventually(() => text().endsWith('{"last":true}\n'))

    const lines = text()
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
    const kept = lines.slice(0, -2)
    t.ok(kept.every(({ n }, index) => n === index))
    t.same(lines.at(-2), { dropped: LINES - kept.length })
    t.ok(Buffer.byteLength(text()) < 6 * 2 ** 20, 'of the 22 MB, no more was held than the backlog and the pipe')
  },
)
