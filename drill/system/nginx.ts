import { spawn } from 'node:child_process'
import { chmodSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { findProgram } from '../../test/support/programs.ts'
import { statusOf, until } from '../wait.ts'

/**
 * Free nginx has no health checks, so a file takes a replica out of the pool, as a failed probe does in Kubernetes.
 * A POST that has reached a replica is never sent again: that is nginx's default, and the client must cope.
 */
function configuration(folder: string, port: number, replicas: number[]): string {
  const pool = (name: string, ports: number[]) =>
    `upstream ${name} { ${ports.map((each) => `server 127.0.0.1:${each} max_fails=0;`).join(' ')} keepalive 16; }`
  const others = (out: number) => replicas.filter((each) => each !== out)
  return `daemon off; pid nginx.pid; error_log nginx.log; events { worker_connections 1000; }
    http {
      access_log off;
      ${['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((use) => `${use}_temp_path ${use};`).join(' ')}
      ${pool('everyone', replicas)}
      ${replicas.map((out) => pool(`without_${out}`, others(out))).join('\n')}
      server {
        listen 127.0.0.1:${port};
        set $pool everyone;
        ${replicas.map((out) => `if (-f ${folder}/out-${out}) { set $pool without_${out}; }`).join('\n')}
        location / {
          proxy_pass http://$pool;
          proxy_http_version 1.1;
          proxy_set_header Connection "";
          proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
        }
      }
    }`
}

export async function startNginx(port: number, replicas: number[]) {
  const program = findProgram('nginx')
  if (!program) throw new Error('The drill needs nginx (on Debian: apt install nginx-light).')
  const folder = mkdtempSync(join(tmpdir(), 'keyturn-nginx-'))
  // Started by root, the workers run as nobody.
  chmodSync(folder, 0o755)
  const file = join(folder, 'nginx.conf')
  writeFileSync(file, configuration(folder, port, replicas))
  const child = spawn(program, ['-p', folder, '-c', file, '-e', 'stderr'], { env: {}, stdio: ['ignore', 'ignore', 2] })
  process.on('exit', () => {
    child.kill('SIGTERM')
    rmSync(folder, { recursive: true, force: true })
  })
  await until('nginx', async () => (await statusOf(`http://127.0.0.1:${port}/readyz`)) === 200, 10)

  return {
    takeOut: (replica: number) => writeFileSync(join(folder, `out-${replica}`), ''),
    putBack: (replica: number) => rmSync(join(folder, `out-${replica}`)),
  }
}
