import { execFile, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import t from 'tap'
import { CALLBACK, newApplication } from '../oidc/rig.ts'
import { onEnd } from '../support/app.ts'
import { serveApp } from '../support/browser.ts'
import { newVisitor } from './visitor.ts'

// Debian's packages are for the system's Python, which need not be the first on PATH.
const python = ['/usr/bin/python3', 'python3'].find(
  (program) => spawnSync(program, ['-c', 'import authlib, requests']).status === 0,
)
const SCRIPT = fileURLToPath(new URL('authlib-app.py', import.meta.url))
const skip = !python && 'needs python3-authlib and python3-requests'

t.test('Authlib accepts the metadata, signs in, refreshes and revokes', { skip }, async (t) => {
  const k = await serveApp(t)
  const user = await k.signUp()
  for (const isPublic of [false, true]) {
    const { id, secret = '' } = await newApplication(k, { isPublic })
    const env = { PATH: process.env.PATH, AUTHLIB_INSECURE_TRANSPORT: '1' }
    const run = promisify(execFile)(python, [SCRIPT, k.url, id, secret, CALLBACK], { env })
    onEnd(t, () => run.child.kill())
    const [url] = await Promise.race([once(createInterface(run.child.stdout), 'line'), run])
    run.child.stdin.end(`${await newVisitor(k.url, user).visit(url)}\n`)
    t.match(JSON.parse((await run).stdout.split('\n')[1]), {
      claims: { sub: user.id, email: user.email },
      rotated: isPublic,
      userinfo: { sub: user.id, email_verified: true },
      afterRevoking: 'invalid_grant',
    })
  }
})
