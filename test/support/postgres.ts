import { execFile, execFileSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import {
  appendFileSync,
  chownSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import postgres from 'postgres'
import { findProgram, freePort, isExecutable } from './programs.ts'

const DEBIAN_VERSIONS = '/usr/lib/postgresql'

function findBinDir() {
  if (process.env.PG_BIN) return process.env.PG_BIN
  const onPath = findProgram('initdb')
  const versions = existsSync(DEBIAN_VERSIONS) ? readdirSync(DEBIAN_VERSIONS) : []
  const candidates = [
    ...(onPath ? [dirname(realpathSync(onPath))] : []),
    ...versions.sort((a, b) => Number(b) - Number(a)).map((version) => join(DEBIAN_VERSIONS, version, 'bin')),
  ]
  // Client-only packages ship some of these programs, but never the server itself.
  return candidates.find((folder) => isExecutable(join(folder, 'postgres')))
}

/** PostgreSQL refuses to run as root, so root runs it as the `postgres` user. */
function findOwner(): { uid?: number; gid?: number } | undefined {
  if (process.getuid?.() !== 0) return {}
  const id = (flag: string) => Number(execFileSync('id', [flag, 'postgres'], { stdio: 'pipe' }))
  try {
    return { uid: id('-u'), gid: id('-g') }
  } catch {
    return undefined
  }
}

export function hasPostgres() {
  return Boolean(findBinDir() && findOwner())
}

/** A throwaway cluster on a free loopback port. Only a `durable` one syncs its commits. `standbyOf` is a primary's URL. */
export async function startCluster({
  durable = false,
  binDir = findBinDir(),
  settings: further = [] as string[],
  standbyOf = '',
} = {}) {
  const owner = findOwner()
  if (!binDir) throw new Error('PostgreSQL is not installed: put initdb on PATH, or name its folder in PG_BIN')
  if (!owner) throw new Error('PostgreSQL does not run as root, and there is no "postgres" user to run it as')

  const root = mkdtempSync(join(tmpdir(), 'keyturn-postgres-'))
  const [data, log, passwordFile] = [join(root, 'data'), join(root, 'log'), join(root, 'password')]
  const options = { ...owner, cwd: root }
  const pgCtl = join(binDir, 'pg_ctl')
  const run = (program: string, ...args: string[]) =>
    promisify(execFile)(join(binDir, program), ['-D', data, ...args], options)
  const halt = (mode: 'fast' | 'immediate') => run('pg_ctl', 'stop', '-m', mode)
  const isRunning = () => existsSync(join(data, 'postmaster.pid'))
  const start = () =>
    run('pg_ctl', 'start', '-l', log).catch((cause) => {
      throw new Error(`PostgreSQL did not start:\n${existsSync(log) ? readFileSync(log, 'utf8') : ''}`, { cause })
    })

  // The server is no child of this process, so a test that throws would otherwise leave it running.
  function discard() {
    process.off('exit', discard)
    try {
      if (isRunning()) execFileSync(pgCtl, ['-D', data, 'stop', '-m', 'immediate'], options)
    } finally {
      rmSync(root, { recursive: true, force: true })
    }
  }
  process.on('exit', discard)

  // Other users of the machine can reach a loopback port, and a superuser can run programs.
  const password = standbyOf ? new URL(standbyOf).password : randomBytes(16).toString('hex')
  writeFileSync(passwordFile, password)
  if (owner.uid) chownSync(root, owner.uid, owner.gid ?? -1)
  const access = ['-U', 'postgres', '-A', 'scram-sha-256', '--pwfile', passwordFile]
  if (standbyOf) await run('pg_basebackup', '-d', standbyOf, '--write-recovery-conf', '--checkpoint=fast', '--no-sync')
  else await run('initdb', ...access, '-E', 'UTF8', '--locale=C', '--no-sync')

  const port = await freePort()
  const settings = [
    `port = ${port}`,
    "listen_addresses = '127.0.0.1'",
    "unix_socket_directories = ''",
    'max_connections = 300',
    `fsync = ${durable ? 'on' : 'off'}`,
    ...further,
  ]
  appendFileSync(join(data, 'postgresql.conf'), `${settings.join('\n')}\n`)
  await start()

  return {
    url: `postgres://postgres:${password}@127.0.0.1:${port}/postgres`,
    port,
    /** Stops the server and deletes its files. */
    async stop() {
      discard()
    },
    /** Ends the server with no checkpoint, so that the next start goes through crash recovery. */
    async crash() {
      await halt('immediate')
    },
    /** Starts the server again on the same port, after a clean shutdown if it is still running. */
    async restart() {
      if (isRunning()) await halt('fast')
      await start()
    },
  }
}

/** An empty database with a random name, on the server that `adminUrl` reaches. */
export async function createDatabase(adminUrl: string) {
  const name = `keyturn_test_${randomBytes(8).toString('hex')}`
  async function administer(statement: string) {
    const sql = postgres(adminUrl, { max: 1, onnotice() {} })
    try {
      await sql.unsafe(statement)
    } finally {
      await sql.end()
    }
  }

  await administer(`create database ${name}`)
  const url = new URL(adminUrl)
  url.pathname = `/${name}`
  return { url: url.href, drop: () => administer(`drop database if exists ${name} with (force)`) }
}
