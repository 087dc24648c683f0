import { generateKeyPairSync, randomBytes } from 'node:crypto'
import { readFileSync, writeFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import postgres from 'postgres'
import { onEnd, tempDir } from '../support/app.ts'
import { run } from '../support/built.ts'
import { hasPostgres, startCluster } from '../support/postgres.ts'
import { daemon, ROOT } from '../support/process.ts'
import { freePort } from '../support/programs.ts'

/** Roles belong to a whole cluster, so these tests start their own. */
export const needsCluster = () => (hasPostgres() ? {} : { skip: 'needs the PostgreSQL server binaries' })

/** The code block of a page under docs/ that holds this text. */
export function documented(page, text) {
  const blocks = readFileSync(join(ROOT, 'docs', page), 'utf8').matchAll(/^```\w+\n(.*?)^```/gms)
  return [...blocks].find(([, code]) => code.includes(text))[1]
}

export const answers = (url) => async () => (await fetch(url)).ok

/** A new cluster on which roles.sql has run. `sh` has its client programs and OWNER_URL. */
export async function clusterWithRoles(t) {
  const cluster = await startCluster()
  onEnd(t, cluster.stop)
  const admin = postgres(cluster.url, { max: 1 })
  const [{ setting: bin }] = await admin`select setting from pg_config where name = 'BINDIR'`
  await admin.end()
  const [owner, server] = [0, 1].map(() => randomBytes(16).toString('hex'))
  const ownerUrl = `postgres://keyturn_owner:${owner}@127.0.0.1:${cluster.port}/keyturn`
  const serverUrl = `postgres://keyturn:${server}@127.0.0.1:${cluster.port}/keyturn`
  const env = {
    PATH: bin + delimiter + process.env.PATH,
    ADMIN_URL: cluster.url,
    OWNER_URL: ownerUrl,
    KEYTURN_OWNER_PASSWORD: owner,
    KEYTURN_SERVER_PASSWORD: server,
  }
  const sh = (script, cwd = ROOT) => run('sh', ['-ec', script], { cwd, env })
  await sh(documented('operations/kubernetes.md', 'roles.sql'))
  return { ownerUrl, serverUrl, sh, grant: () => sh('psql "$OWNER_URL" -f deploy/postgres/grants.sql') }
}

/** etcd and kube-apiserver on loopback. Returns an environment in which kubectl reaches them. */
export async function startApiServer(t) {
  const folder = tempDir(t)
  const file = (name, content) => {
    writeFileSync(join(folder, name), content)
    return join(folder, name)
  }
  const [store, peer] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`]
  const etcd = [
    'etcd',
    `--data-dir=${folder}/etcd`,
    '--unsafe-no-fsync',
    `--listen-client-urls=${store}`,
    `--advertise-client-urls=${store}`,
    `--listen-peer-urls=${peer}`,
    `--initial-advertise-peer-urls=${peer}`,
    `--initial-cluster=default=${peer}`,
  ]
  await daemon(t, etcd, answers(`${store}/health`))

  const port = await freePort()
  const token = randomBytes(16).toString('hex')
  const pem = { type: 'pkcs8', format: 'pem' }
  const key = file('key', generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export(pem))
  const cluster = { server: `https://127.0.0.1:${port}`, 'certificate-authority': `${folder}/apiserver.crt` }
  const config = {
    clusters: [{ name: 'test', cluster }],
    users: [{ name: 'test', user: { token } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    'current-context': 'test',
  }
  const env = { PATH: process.env.PATH, HOME: folder, KUBECONFIG: file('config', JSON.stringify(config)) }
  const apiServer = [
    'kube-apiserver',
    `--etcd-servers=${store}`,
    `--cert-dir=${folder}`,
    `--secure-port=${port}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    '--endpoint-reconciler-type=none',
    '--service-cluster-ip-range=10.96.0.0/24',
    '--authorization-mode=RBAC',
    `--token-auth-file=${file('tokens', `${token},test,test,system:masters\n`)}`,
    '--service-account-issuer=https://127.0.0.1',
    `--service-account-key-file=${key}`,
    `--service-account-signing-key-file=${key}`,
  ]
  await daemon(t, apiServer, () => setTimeout(500).then(() => run('kubectl', ['get', '--raw=/readyz'], { env })))
  return env
}
