import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { generateSecrets } from '../../plugins/platform/secrets.ts'
import { settingsFromEnv } from '../../plugins/platform/settings.ts'
import { PASSWORD, tempDir, tokenIn } from '../support/app.ts'
import { run } from '../support/built.ts'
import { daemon, environment, eventually, KEYTURN, ROOT } from '../support/process.ts'
import { freePort, needs } from '../support/programs.ts'
import { answers, clusterWithRoles, documented, needsCluster, startApiServer } from './programs.ts'

const lines = (values) =>
  Object.entries(values)
    .map(([name, value]) => `${name}=${value}\n`)
    .join('')
const find = (items, kind) => items.find((item) => item.kind === kind)

t.test('the manifests', { ...needs('etcd', 'kube-apiserver', 'kubectl', 'mailpit'), ...needsCluster() }, async (t) => {
  const cwd = tempDir(t)
  const [env, database] = await Promise.all([startApiServer(t), clusterWithRoles(t)])
  const kubectl = (...args) => run('kubectl', ['-n', 'keyturn', ...args], { cwd, env })
  const dryRun = async (folder) => {
    const { stdout, stderr } = await kubectl('apply', '--dry-run=server', '--validate=strict', '-ojson', '-k', folder)
    return { items: JSON.parse(stdout).items, warnings: stderr }
  }

  const [smtp, inbox] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`]
  const mailpit = ['mailpit', '--disable-version-check', '--smtp-disable-rdns', '-s', smtp, '-l', inbox]
  await daemon(t, [...mailpit, '-d', join(cwd, 'mail.db')], answers(`http://${inbox}/readyz`))

  const secrets = { ...generateSecrets(), DATABASE_URL: database.serverUrl, SMTP_URL: `smtp://${smtp}` }
  writeFileSync(join(cwd, 'keyturn.env'), lines(secrets))
  writeFileSync(join(cwd, 'owner.env'), lines({ DATABASE_URL: database.ownerUrl }))
  await run('sh', ['-ec', documented('operations/kubernetes.md', 'create namespace')], { cwd, env })
  for (const name of ['kubernetes', 'spoilt']) cpSync(`${ROOT}deploy/kubernetes`, join(cwd, name), { recursive: true })
  mkdirSync(join(cwd, 'production'))
  writeFileSync(join(cwd, 'production/kustomization.yaml'), documented('operations/kubernetes.md', 'behavior: merge'))

  const base = await dryRun('kubernetes')
  const { items, warnings } = await dryRun('production')
  t.equal(base.warnings, '', 'the base is accepted with no warning')
  t.equal(warnings, '', 'and so is the documented overlay')
  for (const name of ['deployment', 'migration']) {
    const path = join(cwd, `spoilt/${name}.yaml`)
    writeFileSync(path, readFileSync(path, 'utf8').replace('runAsNonRoot: true', 'runAsNonRoot: false'))
  }
  t.match((await dryRun('spoilt')).warnings, /would violate PodSecurity "restricted.*runAsNonRoot/)

  const [server, job] = ['Deployment', 'Job'].map((kind) => find(items, kind).spec.template)
  const selects = (labels, pod) => Object.entries(labels).every(([key, value]) => pod.metadata.labels[key] === value)
  const selected = (labels) => [server, job].map((pod) => selects(labels, pod))
  t.same(selected(find(items, 'Service').spec.selector), [true, false])
  t.same(selected(find(items, 'PodDisruptionBudget').spec.selector.matchLabels), [true, false])
  t.same(selected(find(items, 'NetworkPolicy').spec.podSelector.matchLabels), [true, true])
  t.equal(find(items, 'HorizontalPodAutoscaler').spec.minReplicas, 3)
  t.notMatch(JSON.stringify(server), 'keyturn-owner', 'no server holds the password of the owner')
  for (const { spec } of [server, job]) {
    t.match(spec, { enableServiceLinks: false, containers: [{ image: 'registry.acme.example/keyturn' }] })
  }

  /** Does the kubelet's part. Only the root of the paths, the host and the port numbers differ. */
  const ports = { http: await freePort(), metrics: await freePort() }
  async function prepare({ spec }, objects = items) {
    const root = tempDir(t)
    const [container] = spec.containers
    for (const { name, mountPath } of container.volumeMounts) {
      const { secretName } = spec.volumes.find((volume) => volume.name === name).secret
      const { data } = JSON.parse((await kubectl('get', 'secret', secretName, '-ojson')).stdout)
      mkdirSync(root + mountPath, { recursive: true })
      for (const key in data) writeFileSync(join(root, mountPath, key), Buffer.from(data[key], 'base64'))
    }
    const { data } = objects.find((item) => item.metadata.name === container.envFrom[0].configMapRef.name)
    const env = { ...environment(), ...data }
    for (const { name, value } of container.env ?? []) env[name] = value
    for (const name in env) if (name.endsWith('_FILE')) env[name] = root + env[name]
    return { env: { ...env, HOST: '127.0.0.1', PORT: ports.http, METRICS_PORT: ports.metrics } }
  }
  const untouched = await prepare(find(base.items, 'Deployment').spec.template, base.items)
  const text = (env) => Object.fromEntries(Object.entries(env).map(([name, value]) => [name, String(value)]))
  t.throws(() => settingsFromEnv(text(untouched.env)), /TRUST_PROXY/, 'the base leaves no proxy trusted by accident')

  const [container] = server.spec.containers
  const { PORT, METRICS_PORT } = find(items, 'ConfigMap').data
  t.match(container.ports, [
    { name: 'http', containerPort: Number(PORT) },
    { name: 'metrics', containerPort: Number(METRICS_PORT) },
  ])
  await run(KEYTURN[0], [...KEYTURN.slice(1), ...job.spec.containers[0].args], await prepare(job))
  await database.grant()
  const options = await prepare(server)
  t.ok(settingsFromEnv(text(options.env)).shutdownDelay + 20 <= server.spec.terminationGracePeriodSeconds)
  const probe = ({ httpGet }) => answers(`http://127.0.0.1:${ports[httpGet.port]}${httpGet.path}`)
  const pod = await daemon(t, [...KEYTURN, ...container.args], probe(container.startupProbe), options)
  t.ok(await probe(container.livenessProbe)())
  t.ok(await probe(container.readinessProbe)())
  t.match(await (await fetch(`http://127.0.0.1:${ports.metrics}/metrics`)).text(), 'keyturn_database_up 1')

  const post = (path, body) =>
    fetch(`http://127.0.0.1:${ports.http}/auth/${path}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ ...body, password: PASSWORD }),
    })
  await post('register', { email: 'ada@example.com' })
  const mail = await eventually(async () => {
    const response = await fetch(`http://${inbox}/api/v1/message/latest`)
    return response.ok && response.json()
  })
  t.match(mail, { From: { Address: 'no-reply@acme.example' }, Text: 'https://auth.acme.example/' })
  t.equal((await post('verify-email', { token: tokenIn({ text: mail.Text }) })).status, 204)
  t.equal((await post('login', { email: 'ada@example.com' })).status, 200)

  const stopped = pod.stop('SIGTERM')
  await eventually(async () => !(await probe(container.readinessProbe)()))
  t.ok(await probe(container.livenessProbe)(), 'a stopping pod is unready, and still serves')
  t.equal(await stopped, 0)
})
