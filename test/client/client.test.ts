import { gzipSync } from 'node:zlib'
import t from 'tap'
import { createClient, KeyturnError } from '../../browser/client.ts'
import { newEmail, OPERATOR, PASSWORD } from '../support/app.ts'
import { memory, startRig } from './rig.ts'

const REFRESH = '/auth/refresh'
const rig = await startRig(t, { host: '127.0.0.1', allowed: ['localhost'] })
t.afterEach(() => {
  for (const path of Object.keys(rig.faults)) delete rig.faults[path]
})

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
  t.ok(gzipSync(rawPayload).length < 7000)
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

t.test('a device that signed in or used a link gets past a lock that a stranger caused', async (t) => {
  const register = async (email) => {
    await rig.post('/auth/register', { email, password: PASSWORD })
    return rig.lastToken(email)
  }
  for (const [way, becomeKnown] of Object.entries({
    async login(client, email) {
      await client.login((await rig.signUp({ email })).email, PASSWORD)
      await client.logout()
    },
    verifyEmail: async (client, email) => client.verifyEmail(await register(email), PASSWORD),
    async resetPassword(client, email) {
      await client.login((await rig.signUp({ email, password: 'an earlier password' })).email, 'an earlier password')
      await client.resetPassword(await rig.resetToken(email), PASSWORD)
    },
    async setPassword(client, email) {
      await rig.app.enrolment.invite(email, OPERATOR)
      await client.setPassword(await rig.lastToken(email), PASSWORD)
    },
  })) {
    const [email, storage] = [newEmail(), memory()]
    await becomeKnown(createClient({ baseUrl: rig.url, storage }), email)
    for (let i = 0; i < 5; i++) await rig.login({ email, password: 'wrong' })
    const login = (storage) => createClient({ baseUrl: rig.url, storage }).login(email, PASSWORD)
    await t.rejects(login(memory()), { code: 'invalid_credentials' })
    t.match(await login(storage), { email }, way)
  }
})

t.test('links can be read, lead back to the app, and can set a forgotten password', async (t) => {
  const client = createClient({ baseUrl: rig.url, storage: memory() })
  const [email, returnTo, newPassword] = [newEmail(), `${rig.at('localhost')}/basket`, 'another long password']
  const lastMail = async () => (await rig.mailTo(email)).at(-1).text
  await t.rejects(client.register(email, 'short'), { reason: 'too_short', params: { min: Number } })
  await client.register(email, PASSWORD, { returnTo })
  t.match(await lastMail(), `return_to=${encodeURIComponent(returnTo)}`)
  t.match(await client.link(await rig.lastToken(email)), { email, needsNewPassword: false })
  await client.requestPasswordReset(email, { returnTo: `${returnTo}2` })
  t.match(await lastMail(), `return_to=${encodeURIComponent(returnTo)}2`)
  const token = await rig.lastToken(email)
  t.match(await client.link(token), { purpose: 'email_verification', needsNewPassword: true })
  await client.verifyEmail(token, { newPassword })
  await t.rejects(client.link(token), { code: 'invalid_link', reason: 'used' })

  await client.login(email, newPassword)
  t.same(await client.requestVerification(), { sent: false })
  t.match(await client.updateProfile({ locale: 'fr' }), { locale: 'fr' })
  await client.changeEmail(`new.${email}`, newPassword)
  t.match(await client.profile(), { pendingEmail: `new.${email}` })
  await client.cancelEmailChange()
  t.equal((await client.profile()).pendingEmail, null)
})

t.test('the locale is read for each request, and left out if no header could carry it', async (t) => {
  let locale
  const { client } = await signedIn({ locale: () => locale })
  const sent = []
  for (locale of ['de', 'pt_BR', '中文', 'de\r\nx: y', undefined]) {
    await client.profile()
    sent.push(rig.calls('/account').at(-1).headers['accept-language'])
  }
  t.same(sent, ['de', 'pt-BR', '*', '*', '*'])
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
