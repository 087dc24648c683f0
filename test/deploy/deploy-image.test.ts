import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { basename, join, resolve } from 'node:path'
import t from 'tap'
import { settingsFromEnv } from '../../plugins/platform/settings.ts'
import { newStore, PASSWORD, SECRETS, tempDir } from '../support/app.ts'
import { run } from '../support/built.ts'
import { daemon, environment, ROOT } from '../support/process.ts'
import { freePort, needs } from '../support/programs.ts'
import { answers, documented } from './programs.ts'

const read = (path) => readFileSync(join(ROOT, path), 'utf8')
const statements = (path) =>
  read(path)
    .split('\n')
    .filter((line) => line && !line.startsWith('#'))

/** What .dockerignore lets through. It is `*`, and then exceptions at the top level. */
function buildContext(t) {
  const folder = tempDir(t)
  const [all, ...kept] = statements('.dockerignore')
  t.equal(all, '*')
  const isKept = (name) => kept.some((rule) => (rule[1] === '*' ? name.endsWith(rule.slice(2)) : rule === `!${name}`))
  for (const name of readdirSync(ROOT).filter(isKept)) cpSync(ROOT + name, join(folder, name), { recursive: true })
  return folder
}

/** Follows the Dockerfile with a folder for each stage, and this machine's Node in place of the base image. */
async function build(t) {
  const context = buildContext(t)
  const inherited = Object.entries(process.env).filter(([name]) => !/^(NODE_OPTIONS|TAP|npm_config_local)/.test(name))
  const env = { ...Object.fromEntries(inherited), npm_config_prefer_offline: 'true', npm_config_loglevel: 'error' }
  const stages = {}
  let stage
  const inside = (path) => join(stage.root, resolve(stage.WORKDIR ?? '/', path))
  for (const line of statements('deploy/Dockerfile')) {
    const [instruction, ...words] = line.split(' ')
    if (instruction === 'FROM') {
      stage = { root: tempDir(t), base: words[0] }
      stages[words[2]] = stage
    } else if (instruction === 'RUN') {
      await run('sh', ['-c', words.join(' ')], { cwd: inside('.'), env })
    } else if (instruction === 'COPY') {
      const from = stages[/--from=(\S+)/.exec(line)?.[1] ?? '']?.root ?? context
      const paths = words.filter((word) => !word.startsWith('--'))
      const target = inside(paths.pop())
      for (const source of paths.map((path) => join(from, path))) {
        const to = statSync(source).isDirectory() ? target : join(target, basename(source))
        cpSync(source, to, { recursive: true, verbatimSymlinks: true })
      }
    } else if (['WORKDIR', 'ENV', 'USER', 'EXPOSE', 'ENTRYPOINT', 'CMD'].includes(instruction)) {
      stage[instruction] = words.join(' ')
      mkdirSync(inside('.'), { recursive: true })
    } else throw new Error(`This test cannot follow ${instruction}`)
  }
  return { ...stage, cwd: inside('.') }
}

t.test('the lock file has an Alpine binary for each native module', async (t) => {
  const { packages } = JSON.parse(read('package-lock.json'))
  const binaries = Object.values(packages)
    .filter((entry) => !entry.dev)
    .flatMap((entry) => Object.keys(entry.optionalDependencies ?? {}))
    .filter((name) => /linux-(x64|arm64)-musl$/.test(name))
  t.ok(binaries.length > 0)
  t.same(
    binaries.filter((name) => !packages[`node_modules/${name}`]),
    [],
  )
})

t.test("the Dockerfile's steps make a server that runs", async (t) => {
  const image = await build(t)
  t.match(image, { base: 'node:24-alpine', USER: /^[1-9]\d*:[1-9]\d*$/ })
  t.same(readdirSync(image.cwd).sort(), ['LICENSE', 'NOTICE', 'dist', 'node_modules', 'package.json'])
  for (const name of ['typescript', 'tsx', 'esbuild', 'tap'])
    t.notOk(existsSync(join(image.cwd, 'node_modules', name)), name)

  const port = await freePort()
  const url = `http://127.0.0.1:${port}`
  const env = Object.fromEntries(image.ENV.split(' ').map((pair) => pair.split('=')))
  env.DATA_DIR = image.root + env.DATA_DIR
  Object.assign(env, environment({ ...SECRETS, ...(await newStore(t)), mailDir: tempDir(t), host: '127.0.0.1', port }))
  const files = () => readdirSync(image.root, { recursive: true }).sort()
  const before = files()
  const command = [...JSON.parse(image.ENTRYPOINT), ...JSON.parse(image.CMD)]
  const server = await daemon(t, command, answers(`${url}/readyz`), { cwd: image.cwd, env })
  const page = await fetch(url)
  const assets = [...(await page.text()).matchAll(/(?:src|href)="([^"]+\.(?:js|css)[^"]*)"/g)]
  t.ok(assets.length > 0)
  for (const [, path] of assets) t.ok(await answers(url + new URL(path, page.url).pathname)(), path)
  const body = JSON.stringify({ email: 'ada@example.com', password: PASSWORD })
  const headers = { 'content-type': 'application/json' }
  t.equal((await fetch(`${url}/auth/register`, { method: 'POST', headers, body })).status, 202)
  t.equal(await server.stop('SIGTERM'), 0)
  t.same(files(), before, 'it makes no file in the image')
})

t.test('the compose file is valid, and has no default secret', needs('docker-compose', 'openssl'), async (t) => {
  const env = { PATH: process.env.PATH, HOME: tempDir(t) }
  const file = join(env.HOME, 'keyturn-compose.env')
  await run('sh', ['-ec', documented('operations/kubernetes.md', 'openssl rand').replace(/^docker .*/m, '')], { env })
  const config = () =>
    run('docker-compose', ['-f', `${ROOT}deploy/compose.yml`, '--env-file', file, 'config', '--format=json'], { env })
  const { stdout, stderr } = await config()
  t.equal(stderr, '')
  const { services } = JSON.parse(stdout)
  t.match(settingsFromEnv(services.keyturn.environment).databaseUrl, '//keyturn:')
  t.match(settingsFromEnv(services.migrate.environment).databaseUrl, '//keyturn_owner:')
  for (const port of Object.values(services).flatMap(({ ports }) => ports ?? [])) t.equal(port.host_ip, '127.0.0.1')

  const secrets = readFileSync(file, 'utf8').trim().split('\n')
  for (const secret of secrets) {
    writeFileSync(file, secrets.filter((other) => other !== secret).join('\n'))
    await t.rejects(config(), { stderr: secret.split('=')[0] })
  }
})
