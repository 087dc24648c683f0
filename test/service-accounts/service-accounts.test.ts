import t from 'tap'
import { newStore, OPERATOR, SECRETS, startApp, tempDir } from '../support/app.ts'
import { keyturn } from '../support/process.ts'
import { services } from './services.ts'

t.setTimeout(300_000)
const k = await startApp(t)
const s = services(k)
const { serviceAccounts, revocation } = k.app
const admin = await s.create('admin')
const adminToken = await s.token(admin)
const api = (path, body) => k.post(`/admin/service-accounts${path}`, body, { token: adminToken })
const works = async (service) => (await s.grant(service)).statusCode === 200
const live = async (token) => (await k.session(token, '?allow=service')).statusCode === 200

t.test('a service never passes for a user, and only a token with the admin scope administers', async (t) => {
  for (const url of ['/auth/session', '/account']) t.equal((await k.get(url, { token: adminToken })).statusCode, 403)
  const narrowed = await s.token(await s.create('admin', 'read'), { scope: 'read' })
  const { accessToken } = await k.signIn(await k.signUp())
  t.notOk('scopes' in (await k.session(accessToken)).json())
  for (const token of [
    narrowed,
    accessToken,
    await s.token(await s.create('administrator')),
    await s.token(await s.create()),
  ]) {
    t.equal((await k.get('/admin/service-accounts', { token })).statusCode, 403)
  }
})

t.test('the secret is shown once and stored nowhere, and a bad name or scope is refused', async (t) => {
  const created = (await api('', { name: 'billing', scopes: ['a', 'a'] })).json()
  t.ok(await works(created))
  const listed = await k.get('/admin/service-accounts', { token: adminToken })
  t.match(
    listed.json().serviceAccounts.find(({ name }) => name === 'billing'),
    { scopes: ['a'], secrets: [{ expiresAt: null }] },
  )
  t.notOk(JSON.stringify([listed.body, await k.dump(), k.logs]).includes(created.clientSecret))
  t.equal((await api('', { name: 'billing', scopes: [] })).json().code, 'name_taken')
  for (const name of ['', 'a b', admin.clientId]) t.equal((await api('', { name, scopes: [] })).json().field, 'name')
  t.equal((await api('', { name: 'x', scopes: ['read admin'] })).json().field, 'scopes')
  t.equal((await api(`/${(await k.signUp()).id}/disable`)).statusCode, 404)
})

t.test('two secrets overlap for the stated time, and the old one’s tokens end with it', async (t) => {
  const first = await s.create()
  const early = await s.token(first)
  const second = (await api(`/${first.name}/rotate`, { overlap: 600 })).json()
  t.same([await works(first), await works(second), await live(early)], [true, true, true])
  t.ok((await s.grant(first)).json().expires_in <= 600)
  await k.passTime(601)
  t.same([await works(first), await works(second), await live(early)], [false, true, false])
})

t.test('the old secret can be ended at once, and there are never three', async (t) => {
  const first = await s.create()
  const rotated = await Promise.all([1, 2, 3, 4].map(() => serviceAccounts.rotate(first.clientId, OPERATOR)))
  const all = [first, ...rotated.sort((a, b) => a.version - b.version)]
  t.same(await Promise.all(all.map(works)), [false, false, false, true, true])
  const token = await s.token(all[3])
  await api(`/${first.name}/retire`)
  t.same([await works(all[3]), await live(token), await works(all[4])], [false, false, true])
  const last = (await api(`/${first.name}/rotate`, { overlap: 0 })).json()
  t.same([await works(all[4]), await works(last)], [false, true])
  t.equal((await api(`/${first.name}/rotate`, { overlapSeconds: 0 })).statusCode, 400)
})

t.test('neither enabling nor restoring the binding revives a token', async (t) => {
  const service = await s.create()
  const binding = { provider: 'client_credentials', providerSubject: service.clientId }
  for (const turn of [
    (on) => api(`/${service.name}/${on ? 'enable' : 'disable'}`),
    (on) => revocation.setBindingState(binding, on ? 'active' : 'revoked', OPERATOR),
  ]) {
    const token = await s.token(service)
    await turn(false)
    t.same([await works(service), await live(token)], [false, false])
    await turn(true)
    t.same([await live(await s.token(service)), await live(token)], [true, false])
  }
})

t.test('a stale version is a conflict, and each change is audited with its actor', async (t) => {
  const { clientId } = (await api('', { name: 'audited', scopes: [] })).json()
  for (const [index, action] of ['rotate', 'retire', 'disable', 'enable'].entries()) {
    t.equal((await api(`/audited/${action}`, { version: index + 2 })).statusCode, 409)
    t.equal((await api(`/audited/${action}`, { version: index + 1 })).json().version, index + 2)
  }
  t.same(
    await k.query(`select kind, actor from keyturn.audit_events where subject_id = '${clientId}' order by id`),
    [
      'service_account_created',
      'service_secret_rotated',
      'service_secret_retired',
      'subject_disabled',
      'subject_enabled',
    ].map((kind) => ({ kind, actor: admin.clientId })),
  )
})

t.test('the command line’s secrets work, also on the embedded store and after a change of pepper', async (t) => {
  const store = await newStore(t, { embedded: true })
  const run = (...args) => keyturn(['service-accounts', ...args], { ...SECRETS, ...store, mailDir: tempDir(t) })
  const first = JSON.parse((await run('create', 'ci', '--scope', 'a,b c', '--scope', 'd', '--json')).stdout)
  t.match(await run('rotate', 'ci', '--overlap', 'soon'), { status: 1, stderr: /--overlap must be/ })
  const { stdout } = await run('rotate', 'ci', '--overlap', '1h', '--if-version', '1')
  t.match(stdout, /old secret works until 20/)
  t.match((await run('list')).stdout, /ci +svc_\w+ +active +2 +a b c d/)
  const later = services(await startApp(t, { ...store, authTokenPepper: 'another pepper, which only this test uses' }))
  for (const clientSecret of [first.clientSecret, /clientSecret +(\S+)/.exec(stdout)[1]]) {
    const token = await later.token({ ...first, clientSecret })
    t.match((await later.introspect(first, token)).json(), { active: true, scope: 'a b c d' })
  }
})
