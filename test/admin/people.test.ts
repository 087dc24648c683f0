import { sql } from 'drizzle-orm'
import t from 'tap'
import { asAdmin } from '../support/admin.ts'
import { claimsOf, newEmail, PASSWORD, startApp } from '../support/app.ts'
import { addPasskey } from '../support/factors.ts'
import { give, newName, setColumns, userWithoutAddress } from '../support/people.ts'

const k = await startApp(t)
const admin = await asAdmin(k)
const path = (user) => `/users/${encodeURIComponent(user)}`
const create = (body) => admin.post('/users/create', body)
const update = (user, body) => admin.post(`${path(user)}/update`, body)
const obstacles = async (user) => (await admin.get(path(user))).obstacles.map(({ code }) => code)
const eventsOf = async (user) => (await admin.get(`/events?subject=${encodeURIComponent(user)}`)).events
const redeem = async (route, link) =>
  (await k.post(`/auth/${route}`, { token: link.split('#token=')[1], password: PASSWORD })).statusCode
const binding = ({ id }) => ({ provider: 'password', providerSubject: id })

t.test('a user with only a username gets a link, signs in, and is found by that name', async (t) => {
  const username = newName('Ada')
  const profile = { username, name: 'Ada L', givenName: 'Ada', familyName: 'L', locale: 'de', attributes: { a: [1] } }
  const { id, ...created } = await create(profile)
  t.hasStrict(created, { ...profile, email: null, emailVerified: false, roles: [], requireNewPassword: false })
  t.match((await admin.get(path(username.toUpperCase()))).obstacles, [{ code: 'no_password', detail: /users link/ }])
  t.match(await admin.post(`${path(id)}/send-reset`), { status: 409, reason: 'no_address' })
  const { link } = await admin.post(`${path(username)}/link`)
  t.match(link, '/ui/set-password#token=')
  t.same([await redeem('set-password', link), await redeem('set-password', link)], [204, 400])
  t.hasStrict(claimsOf((await k.signIn({ username })).accessToken), { sub: id, name: 'Ada L' })
  const events = await eventsOf(username)
  t.same(
    events.filter(({ actor }) => actor === admin.clientId).map(({ kind }) => kind),
    ['link_issued', 'user_created'],
  )
  t.notMatch(JSON.stringify(events), link.split('=')[1])
  await give(k, id, { roles: ['own'], groups: { staff: ['shared'] } })
  t.hasStrict((await admin.get(`/users?search=${username}`)).users, [
    { ...profile, roles: ['own', 'shared'], groups: ['staff'] },
  ])
})

t.test('a link that is handed over proves no address, and one that is mailed does', async (t) => {
  const { id, email } = await create({ email: newEmail() })
  t.same(await k.mailTo(email), [])
  for (const [route, page] of [
    ['set-password', 'set-password'],
    ['reset-password', 'reset'],
  ]) {
    const { link } = await admin.post(`${path(id)}/link`)
    t.match(link, `/ui/${page}#`)
    t.same([await redeem(route, link), (await admin.get(path(id))).emailVerified], [204, false])
  }
  await admin.post(`${path(id)}/send-reset`)
  t.equal(await redeem('reset-password', `#token=${await k.lastToken(email)}`), 204)
  t.equal((await admin.get(path(id))).emailVerified, true)
})

t.test('an account that may have no password gets no link and no demand for one', async (t) => {
  const revoked = await k.signUp()
  await admin.post('/bindings/revoke', binding(revoked))
  const unbound = await k.app.db.transaction(async (tx) => {
    const subjectId = await k.app.identityDirectory.createSubject(tx, 'user')
    await k.app.accounts.create(tx, { subjectId, email: newEmail(), emailVerified: true })
    return subjectId
  })
  for (const id of [revoked.id, unbound]) {
    for (const [action, body] of [['link'], ['send-reset'], ['update', { requireNewPassword: true }]]) {
      t.match(await admin.post(`${path(id)}/${action}`, body), { status: 409, reason: 'no_password' }, action)
    }
  }
  t.same(await obstacles(unbound), ['no_way_in'])
  const disabled = await k.signUp()
  await admin.post(`${path(disabled.id)}/disable`)
  t.match(await admin.post(`${path(disabled.id)}/link`), { status: 409, detail: /disabled/ })
  t.match(await update(disabled.id, { requireNewPassword: true }), { requireNewPassword: true })
})

t.test('a changed address is unverified, voids old links and is announced to the old one', async (t) => {
  const user = await k.signUp()
  const token = await k.resetToken(user.email)
  const mails = (await k.mailTo(user.email)).length
  t.hasStrict(await update(user.id, { email: user.email.toUpperCase() }), { emailVerified: true })
  const email = newEmail()
  await k.post('/auth/register', { email, password: PASSWORD })
  t.hasStrict(await update(user.email, { email }), { id: user.id, email, emailVerified: false })
  t.equal((await k.mailTo(user.email)).length, mails + 1)
  t.equal(await redeem('reset-password', `#token=${token}`), 400)
  t.match((await k.post('/auth/verify-email', { token: await k.lastToken(email), password: PASSWORD })).json(), {
    code: 'invalid_link',
  })
  t.same([(await k.login(user)).statusCode, (await k.login({ email })).statusCode], [401, 200])
  t.hasStrict(await update(email, { email: newEmail(), emailVerified: true }), { emailVerified: true })
  t.hasStrict(await update(user.id, { email: null }), { email: null, emailVerified: false })
  t.same(await obstacles(user.id), ['no_login_name'])
  t.match(await update(user.id, { emailVerified: true }), { status: 409, reason: 'no_address' })
  t.match(await create({ emailVerified: true }), { status: 409, reason: 'no_address' })
  t.notMatch(JSON.stringify(await k.query(sql`select * from keyturn.audit_events`)), email)
})

t.test('addresses and usernames share one space of names, even in a race', async (t) => {
  const [one, other] = [await k.signUp(), await userWithoutAddress(k, { username: newEmail() })]
  t.match(await update(other.id, { username: one.email.toUpperCase() }), { code: 'username_taken' })
  t.match(await update(one.id, { email: other.username }), { code: 'email_taken' })
  t.match(await create({ username: one.email }), { code: 'username_taken' })
  t.match(await update(one.id, { username: one.email }), { username: one.email })
  for (let round = 0; round < 10; round++) {
    const name = newEmail()
    const answers = await Promise.all([
      update(one.id, { email: name }),
      update(other.id, { username: name }),
      create({ username: name }),
    ])
    t.same(answers.map(({ status }) => status).sort(), [409, 409, 'active'])
  }
  await update(other.id, { username: one.id })
  t.equal((await admin.get(path(one.id))).id, one.id, 'an id wins over a username')
})

t.test('an update merges attributes, clears fields, and writes nothing if nothing changes', async (t) => {
  const { id, version } = await create({ name: 'Ada', locale: 'de', attributes: { a: 1, b: { c: 2 } } })
  t.match(await update(id, { name: 'Ada', attributes: { b: { c: 2 }, gone: null } }), { version })
  const changed = await update(id, { name: null, locale: '', attributes: { a: null, d: 'e' }, version })
  t.hasStrict(changed, { name: null, locale: null, version: version + 1 })
  t.strictSame(changed.attributes, { b: { c: 2 }, d: 'e' })
  t.match(await update(id, { name: 'Late', version }), { status: 409 })
  t.same(
    (await eventsOf(id)).map(({ detail }) => detail),
    [{ fields: 'attributes locale name' }, null],
  )
  await update(id, { attributes: { x: 'x'.repeat(3000) } })
  for (const [field, value] of [
    ['attributes', { y: 'y'.repeat(3000) }],
    ['attributes', { a: [[[[1]]]] }],
    ['attributes', ['a']],
    ['attributes', 'a'],
    ['name', 'x'.repeat(256)],
    ['name', 5],
    ['givenName', 'a\nb'],
    ['locale', 'not a tag'],
    ['passwordHash', 'x'],
  ]) {
    t.match(await update(id, { [field]: value }), { status: 400, field })
  }
  t.strictSame((await update(id, { attributes: null })).attributes, {})
  t.match(await admin.post('/users', { email: newEmail(), name: 'Ada' }), { status: 400, field: 'name' })
})

t.test('demands stop sessions and sign-ins, and show as obstacles until they are withdrawn', async (t) => {
  const user = await k.signUp()
  const { accessToken } = await k.signIn(user)
  const state = async () => [await obstacles(user.id), (await k.login(user)).json().code]
  await update(user.id, { requireNewPassword: true })
  t.equal((await k.session(accessToken)).statusCode, 401)
  await update(user.id, { requireMultiFactor: true })
  t.same(await state(), [['password_change_required', 'second_factor_setup_required'], 'password_change_required'])
  await update(user.id, { requireNewPassword: false, emailVerified: false })
  t.same(await state(), [['email_not_verified'], 'email_not_verified'])
  await update(user.id, { requireMultiFactor: false })
  t.same(await state(), [[], undefined])
})

t.test('an account with only a passkey has no obstacle', async (t) => {
  const user = await k.signUp()
  await addPasskey(k, (await k.signIn(user)).accessToken)
  await setColumns(k, user, { passwordHash: null, email: null, emailVerified: false, requireMultiFactor: true })
  t.same(await obstacles(user.id), [])
})
