import { chmodSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { tempDir } from '../support/app.ts'
import { daemon } from '../support/process.ts'
import { findProgram, freePort } from '../support/programs.ts'

/** Starts PgBouncer in transaction mode, and returns the URL that reaches the same database through it. */
export async function startPgBouncer(t, databaseUrl) {
  const url = new URL(databaseUrl)
  const [folder, port] = [tempDir(t), await freePort()]
  const target = `host=${url.hostname} port=${url.port} user=${url.username} password=${url.password}`
  const settings = `listen_addr = 127.0.0.1\nlisten_port = ${port}\nunix_socket_dir =\nauth_type = scram-sha-256\nauth_file = ${folder}/users`
  writeFileSync(join(folder, 'users'), `"${url.username}" "${url.password}"\n`)
  // Fewer server connections than client ones, handed out in turn, so that no state can stay with one client.
  const pooling = 'pool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1'
  writeFileSync(join(folder, 'ini'), `[databases]\n* = ${target}\n[pgbouncer]\n${settings}\n${pooling}\n`)
  chmodSync(folder, 0o755)
  const user = process.getuid() === 0 ? ['-u', 'nobody'] : []
  await daemon(t, [findProgram('pgbouncer'), ...user, join(folder, 'ini')], async (log) => log.includes('process up'))
  url.host = `127.0.0.1:${port}`
  return url.href
}
