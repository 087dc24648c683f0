import { gzipSync } from 'node:zlib'
import t from 'tap'
import { createClient, KeyturnError } from '../../browser/client.ts'
import { newEmail, PASSWORD } from '../support/app.ts'
import { startRig } from './rig.ts'

const REFRESH = '/auth/refresh'
const rig = await startRig(t, { host: '127.0.0.1' })
t.afterEach(() => {
  for (const path of Object.keys(rig.faults)) delete rig.faults[path]
})

function memory() {
  const values = new Map()
  return {
    values,
    get: async (key) => values.get(key),
    set: async (key, value) => values.set(key, value),
    remove: async (key) => values.delete(key),
  }
}

async function signedIn(options, user) {
  user ??= await rig.signUp()
  const storage = memory()
  const restart = () => createClient({ baseUrl: rig.url, storage, ...options })
  const client = restart()
  await client.login(user.email, user.password)
  return { user, storage, client, restart }
}

t.test('the served module is small, self-contained and the one that the package exports', async (t) => {
  const { rawPayload, body } = await rig.get('/ui/client.js')
  t.ok(gzipSync(rawPayload).length < 6000)
  const served = await import(`data:text/javascript,${encodeURIComponent(body)}`)
  t.same(Object.keys(served), ['KeyturnError', 'createClient'])
  t.same(Object.keys(await import('keyturn/client')), Object.keys(served))
})

t.test("an account's whole life", async (t) => {
  const storage = memory()
  const client = createClient({ baseUrl: `${rig.url}/`, storage })
  const [email, next, password] = [newEmail(), `zoë.${newEmail()}`, 'another long password']
  const changes = []
  client.onChange((user) => changes.push(user?.email))
  t.equal(await client.restore(), null)
  const refused = await client.register(email, 'short').catch((error) => error)
  t.type(refused, KeyturnError)
  t.match(refused, { code: 'password_refused', status: 400, field: 'password', problem: { status: 400 } })
  await client.register(email, PASSWORD)
  await client.verifyEmail(await rig.lastToken(email), PASSWORD)
  t.match(await client.login(email, PASSWORD), { email, emailVerified: true, assurance: 'single_factor' })
  await t.rejects(client.login(email, 'a mistyped password'), { code: 'invalid_credentials' })
  t.equal((await client.profile()).id, client.user.id)

  const other = await signedIn({}, { email, password: PASSWORD })
  await t.rejects(client.endSession(''), KeyturnError)
  await client.endSession((await client.sessions()).find(({ current }) => !current).id)
  await t.rejects(other.client.profile(), { status: 401 })
  t.equal(other.client.user, null)
  await client.endOtherSessions()

  await t.rejects(client.changePassword('a mistyped password', password), { code: 'wrong_password' })
  await client.changePassword(PASSWORD, password)
  await client.changeEmail(next, password)
  await client.confirmEmail(await rig.lastToken(next), password)
  await client.requestPasswordReset(next)
  await client.resetPassword(await rig.lastToken(next), PASSWORD)
  await client.login(next, PASSWORD)
  await client.deleteAccount(PASSWORD)
  t.same(changes, [email, next, undefined, next, undefined])
  t.notOk(storage.values.has(`keyturn:${rig.url}`))
})

t.test('a restart after a lost response or a failed save carries on', async (t) => {
  const { user, client, storage, restart } = await signedIn()
  rig.faults[REFRESH] = async ({ forward }) => void (await forward())
  await t.rejects(client.refresh(), { code: 'network' })
  const { set } = storage
  rig.faults[REFRESH] = ({ forward }) => {
    storage.set = () => Promise.reject(new Error('The disk is full.'))
    return forward()
  }
  await t.rejects(restart().restore(), { code: 'storage' })
  const sent = rig.calls(REFRESH).length
  await t.rejects(client.refresh(), { code: 'storage' })
  t.equal(rig.calls(REFRESH).length, sent, 'nothing is sent unless its key is saved')
  delete rig.faults[REFRESH]
  storage.set = set
  t.equal((await restart().restore()).id, user.id)
  t.equal(await rig.thefts(), 0)
})

t.test('only a 401 ends the session', async (t) => {
  const { client, storage, user } = await signedIn()
  for (const [status, body] of [
    [409, '{"code":"refresh_superseded"}'],
    [403, '{}'],
    [502, '<html>'],
    [200, '<html>'],
    [200, '{}'],
  ]) {
    rig.faults[REFRESH] = ({ answer }) => answer(status, body)
    await t.rejects(client.refresh(), KeyturnError)
    t.ok(client.user, `${status} ${body}`)
  }
  delete rig.faults[REFRESH]
  await client.refresh()
  await rig.post('/auth/reset-password', { token: await rig.resetToken(user.email), password: PASSWORD })
  await t.rejects(client.refresh(), { status: 401 })
  t.equal(client.user, null)
  t.notOk(storage.values.has(`keyturn:${rig.url}`))
})

t.test('a refresh in flight is shared, and undoes neither a logout nor a login', async (t) => {
  const { client, restart } = await signedIn()
  const other = await rig.signUp()
  for (const [act, id] of [
    [() => client.login(other.email, other.password), other.id],
    [client.logout, undefined],
  ]) {
    const sent = rig.calls(REFRESH).length
    const held = rig.holdNext(REFRESH)
    const refreshes = [client.refresh(), client.refresh()]
    const release = await held
    const acting = act()
    // A whole login, for the call to overtake the refresh if it can.
    await rig.signIn(other)
    release()
    await Promise.all([acting, ...refreshes])
    t.equal(rig.calls(REFRESH).length, sent + 1)
    t.equal(client.user?.id, id)
    t.equal((await restart().restore())?.id, id)
  }
})

t.test('clients with storage objects of their own over one store take turns', async (t) => {
  const { user, storage } = await signedIn()
  const clients = [1, 2, 3].map(() => createClient({ baseUrl: rig.url, storage: { ...storage } }))
  const ids = async (call) => (await Promise.all(clients.map((client) => client[call]()))).map((found) => found?.id)
  t.same(await ids('restore'), [user.id, user.id, user.id])
  t.same(await ids('refresh'), [user.id, user.id, user.id])
  t.equal(await rig.thefts(), 0)
})

t.test("one person's refresh does not wait for another's", async (t) => {
  const [slow, quick] = [await signedIn(), await signedIn()]
  const sent = rig.calls(REFRESH).length
  const held = rig.holdNext(REFRESH)
  const waiting = slow.client.refresh()
  const release = await held
  await quick.client.refresh()
  release()
  await waiting
  t.equal(rig.calls(REFRESH).length, sent + 2, 'the held one did not have to time out')
})

t.test('a client that finds the store empty does not erase a login made meanwhile', async (t) => {
  const [user, storage] = [await rig.signUp(), memory()]
  const restart = (own) => createClient({ baseUrl: rig.url, storage: { ...storage, ...own } })
  const login = restart().login(user.email, user.password)
  const late = restart({ get: (key) => storage.get(key).finally(() => login), remove: storage.remove })
  const empty = restart({ remove: (key) => login.then(() => storage.remove(key)) })
  await Promise.all([empty.restore(), late.restore(), login])
  t.equal((await restart().restore())?.id, user.id)
})

t.test('the latest device token outlasts a logout, and goes with every sign-in and link', async (t) => {
  const { client, user, restart } = await signedIn()
  const last = (path) => rig.calls(path).at(-1)
  rig.faults['/auth/login'] = async ({ forward, answer }) =>
    answer(200, JSON.stringify({ ...(await forward()).json(), deviceToken: 'first' }))
  await client.login(user.email, user.password)
  delete rig.faults['/auth/login']
  await client.logout()
  await restart()
    .secondFactor('unknown', '000000')
    .catch(() => {})
  t.match(JSON.parse(last('/auth/second-factor').body), { deviceToken: 'first' })

  let latest = 'first'
  for (const [call, name] of Object.entries({
    verifyEmail: 'verify-email',
    resetPassword: 'reset-password',
    setPassword: 'set-password',
  })) {
    rig.faults[`/auth/${name}`] = ({ answer }) => answer(204, '', { 'keyturn-device': name })
    await restart()[call]('token', PASSWORD)
    t.hasStrict(JSON.parse(last(`/auth/${name}`).body), { deviceToken: latest, transport: 'body' })
    latest = name
  }
  await restart().login(user.email, user.password)
  t.equal(JSON.parse(last('/auth/login').body).deviceToken, latest)
})

t.test('fetch gives the token to listed origins only', async (t) => {
  const sent = []
  const spy = async (input, init) => {
    if (!(input instanceof Request)) return fetch(input, init)
    sent.push(input.headers.has('authorization'))
    return new Response()
  }
  const { client } = await signedIn({ apiOrigins: ['https://api.test'], fetch: spy })
  for (const origin of [rig.url, 'https://api.test']) await client.fetch(`${origin}/x`)
  for (const origin of ['http://api.test', 'https://api.test:8443', 'https://api.test.other.test'])
    await client.fetch(`${origin}/x`)
  t.same(sent, [true, true, false, false, false])
  await t.rejects(createClient({ baseUrl: rig.url }).login('a@example.com', 'x'), /needs storage/)
  t.throws(() => createClient({ baseUrl: rig.url, apiOrigins: ['localhost:3000'] }), /http\(s\) URLs/)
})

t.test('fetch replays a body once after a 401, and never as somebody else', async (t) => {
  const { client } = await signedIn()
  const post = () =>
    client.fetch(`${rig.url}/echo`, { method: 'POST', body: new Blob(['order']).stream(), duplex: 'half' })
  rig.faults['/echo'] = ({ answer }) => answer(401)
  const refreshes = rig.calls(REFRESH).length
  t.equal((await post()).status, 401)
  t.same(
    rig.calls('/echo').map(({ body }) => body),
    ['order', 'order'],
  )
  t.equal(rig.calls(REFRESH).length, refreshes + 1)

  const other = await rig.signUp()
  rig.faults['/echo'] = async ({ answer }) => {
    await client.login(other.email, other.password)
    return answer(401)
  }
  t.equal((await post()).status, 401)
  t.equal(rig.calls('/echo').length, 3)
})
