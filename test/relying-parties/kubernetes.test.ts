import { once } from 'node:events'
import { readFileSync, writeFileSync } from 'node:fs'
import { connect } from 'node:net'
import { join } from 'node:path'
import { pipeline } from 'node:stream'
import { createServer } from 'node:tls'
import t from 'tap'
import { answers } from '../deploy/programs.ts'
import { shipped } from '../deploy/proxies.ts'
import { newApplication, newBrowser } from '../oidc/rig.ts'
import { onEnd, tempDir } from '../support/app.ts'
import { run } from '../support/built.ts'
import { give } from '../support/people.ts'
import { daemon, eventually } from '../support/process.ts'
import { freePort, needs } from '../support/programs.ts'
import { startIssuer } from './through-proxy.ts'

/** Keyturn behind TLS, since kube-apiserver takes no other issuer. */
async function startHttpsIssuer(t, { key, cert }) {
  const terminator = createServer({ key: readFileSync(key), cert: readFileSync(cert) })
  await once(terminator.listen(0, '127.0.0.1'), 'listening')
  onEnd(t, () => terminator.close())
  const k = await startIssuer(t, { publicUrl: `https://127.0.0.1:${terminator.address().port}` })
  terminator.on('secureConnection', (socket) => pipeline(socket, connect(k.port, '127.0.0.1'), socket, () => {}))
  return k
}

/** A cluster that knows only the users of `authentication`. Returns kubectl, which takes a token first. */
async function startCluster(t, authentication, { key, cert }) {
  const folder = tempDir(t)
  writeFileSync(join(folder, 'authentication.yaml'), authentication)
  const [store, port] = [`http://127.0.0.1:${await freePort()}`, await freePort()]
  const etcd = `etcd --unsafe-no-fsync --listen-peer-urls=http://127.0.0.1:0
    --listen-client-urls=${store} --advertise-client-urls=${store}`
  const apiServer = `kube-apiserver --authentication-config=authentication.yaml --etcd-servers=${store}
    --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port=${port} --endpoint-reconciler-type=none
    --service-cluster-ip-range=10.96.0.0/24 --service-account-issuer=https://127.0.0.1 --authorization-mode=RBAC`
  const files = [
    `--tls-cert-file=${cert}`,
    ...['tls-private-key', 'service-account-key', 'service-account-signing-key'].map((use) => `--${use}-file=${key}`),
  ]
  const options = { cwd: folder, env: { PATH: process.env.PATH, HOME: folder, SSL_CERT_FILE: cert } }
  const kubectl = (token, ...args) =>
    run('kubectl', [`--server=https://127.0.0.1:${port}`, `--token=${token}`, ...args], options)
  await daemon(t, etcd.split(/\s+/), answers(`${store}/health`), options)
  const isServing = async (output) => output.includes('Serving securely')
  await daemon(t, [...apiServer.split(/\s+/), ...files], isServing, options)
  return kubectl
}

t.test('kube-apiserver', needs('etcd', 'kube-apiserver', 'kubectl', 'openssl'), async (t) => {
  const folder = tempDir(t)
  const tls = { key: join(folder, 'key.pem'), cert: join(folder, 'cert.pem') }
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1'
  await run('openssl', [...request.split(' '), '-keyout', tls.key, '-out', tls.cert])
  const k = await startHttpsIssuer(t, tls)
  const [cluster, other] = [await newApplication(k, { isPublic: true }), await newApplication(k)]
  const addresses = { 'https://auth.example.com': k.app.settings.publicUrl, CLIENT_ID: cluster.id }
  const kubectl = await startCluster(t, shipped('single-sign-on/kube-apiserver.yaml', addresses), tls)
  const whoami = async (token) => JSON.parse((await kubectl(token, 'auth', 'whoami', '-o=json')).stdout).status.userInfo

  const user = await k.signUp()
  await give(k, user.id, { groups: { ops: [], staff: [] } })
  const browser = await newBrowser(k, user)
  const asked = { scope: 'openid email groups' }
  const tokens = await cluster.signIn(browser, asked)

  // It serves before it has read Keyturn's keys and made its own roles.
  const { username, uid, groups } = await eventually(() => whoami(tokens.id_token).catch(() => false))
  t.same(
    [username, uid, groups],
    [`keyturn:${user.email}`, user.id, ['keyturn:ops', 'keyturn:staff', 'system:authenticated']],
    'it maps the user and the groups',
  )

  await give(k, user.id, { groups: { staff: [] } })
  const refreshed = await cluster.refresh(tokens.refresh_token)
  t.same((await whoami(refreshed.id_token)).groups, ['keyturn:staff', 'system:authenticated'], 'a refresh updates them')

  const refused = /Unauthorized|must be logged in/
  await t.rejects(whoami((await other.signIn(browser, asked)).id_token), refused, "another application's token")
  await t.rejects(whoami(browser.accessToken), refused, "Keyturn's own token")
})
