import t from 'tap'
import { asAdmin, serviceToken } from '../support/admin.ts'
import { OPERATOR, startApp } from '../support/app.ts'
import { newName, userWithoutAddress } from '../support/people.ts'

const k = await startApp(t)
const replica = await startApp(t, { beside: k })
const admin = await asAdmin(k)
const get = (path, query) => admin.get(`${path}?${new URLSearchParams(query)}`)
const made = async (kind, name = newName('a/b, 组')) => (await admin.post(`/${kind}`, { name })).name
const check = async (token, role) =>
  (await replica.session(token, `?${new URLSearchParams({ role, allow: 'user,service' })}`)).statusCode

t.test('each way of taking a role away counts at the next check on another replica', async (t) => {
  const user = await userWithoutAddress(k)
  const { accessToken } = await k.signIn(user)
  for (const undo of ['/roles/revoke', '/groups/remove', '/groups/delete', '/roles/delete']) {
    const [name, group] = [await made('roles'), await made('groups')]
    await admin.post('/roles/grant', { name, group })
    await admin.post('/groups/add', { name: group, user: user.username })
    await admin.post('/roles/grant', { name, user: user.id })
    t.same(await admin.post('/roles/revoke', { name, user: user.id }), { changed: true, throughGroups: [group] })
    t.equal(await check(accessToken, name), 200)
    const bodies = {
      '/roles/revoke': { name, group },
      '/groups/remove': { name: group, user: user.id },
      '/groups/delete': { name: group },
      '/roles/delete': { name },
    }
    await admin.post(undo, bodies[undo])
    await made('roles', name)
    t.equal(await check(accessToken, name), 403, undo)
  }
})

t.test('a change is audited and raises the version once, however often it is repeated', async (t) => {
  const { id: user } = await userWithoutAddress(k)
  const [name, group] = [await made('roles'), await made('groups')]
  const steps = [
    ['/roles/grant', { name, user }],
    ['/roles/revoke', { name, user }],
    ['/groups/add', { name: group, user }],
    ['/groups/remove', { name: group, user }],
    ['/roles/grant', { name, group }],
    ['/roles/revoke', { name, group }],
  ]
  for (const [path, body] of steps) {
    const answers = await Promise.all([admin.post(path, body), admin.post(path, body)])
    t.same(answers.map(({ changed }) => changed).sort(), [false, true], path)
  }
  t.equal((await admin.get(`/users/${user}`)).version, 5)
  t.match(await admin.post('/roles/grant', { name, user, version: 4 }), { status: 409 })
  const { events } = await admin.get('/events?limit=8')
  t.same(
    events.reverse().map(({ kind, subjectId, detail }) => [kind, subjectId, detail]),
    [
      ['role_created', null, { role: name, requireMultiFactor: false }],
      ['group_created', null, { group }],
      ['role_granted', user, { role: name }],
      ['role_revoked', user, { role: name }],
      ['member_added', user, { group }],
      ['member_removed', user, { group }],
      ['role_granted', null, { role: name, group }],
      ['role_revoked', null, { role: name, group }],
    ],
  )
})

t.test('simultaneous grants are all kept', async (t) => {
  const [{ id: user }, group] = [await userWithoutAddress(k), await made('groups')]
  const names = (await Promise.all(Array.from({ length: 6 }, () => made('roles')))).sort()
  await Promise.all(
    names.flatMap((name) => [{ user }, { group }].map((to) => admin.post('/roles/grant', { name, ...to }))),
  )
  t.same((await admin.get(`/users/${user}`)).roles, names)
  const listed = (await admin.get('/groups')).groups.find(({ name }) => name === group)
  t.same(listed.roles.map(({ name }) => name).sort(), names)
})

t.test('holders and members are listed page by page, services among them', async (t) => {
  const [name, group] = [await made('roles'), await made('groups')]
  const service = await serviceToken(k, [])
  const serviceName = (await k.app.serviceAccounts.show(service.clientId)).name
  await admin.post('/roles/grant', { name, user: serviceName })
  t.equal(await check(service.token, name), 200)
  await admin.post('/roles/grant', { name, group })
  const ids = []
  for (let i = 0; i < 4; i++) ids.push((await admin.post('/users/create', { givenName: 'A', familyName: 'B' })).id)
  for (const user of ids) await admin.post('/groups/add', { name: group, user })
  await admin.post(`/users/${ids.pop()}/delete`)
  ids.sort()
  const first = await get('/roles/holders', { name, limit: 2 })
  const second = await get('/roles/holders', { name, limit: 2, after: first.next })
  t.same([first.groups, second.next], [[group], null])
  t.same(
    [...first.holders, ...second.holders].map(({ id, name, direct }) => [id, name, direct]),
    [[service.clientId, serviceName, true], ...ids.map((id) => [id, 'A B', false])],
  )
  t.same(
    (await get('/groups/members', { name: group })).members.map(({ id }) => id),
    ids,
  )

  await userWithoutAddress(k, { username: serviceName })
  t.match(await admin.post('/roles/revoke', { name, user: serviceName }), { status: 409, detail: /Give the id/ })
  t.match(await admin.post('/roles/revoke', { name, user: service.clientId }), { changed: true })
  t.equal(await check(service.token, name), 403)
})

t.test('a role can demand a second factor of its holders', async (t) => {
  const [user, name] = [await userWithoutAddress(k), newName()]
  await admin.post('/roles', { name, requireMultiFactor: true })
  await admin.post('/roles/grant', { name, user: user.id })
  t.equal((await k.login(user)).json().code, 'second_factor_setup_required')
  t.match((await admin.get(`/users/${user.id}`)).obstacles, [{ code: 'second_factor_setup_required' }])
  await admin.post('/roles/update', { name, requireMultiFactor: false })
  t.equal((await k.login(user)).statusCode, 200)
  t.match(await k.events('role_updated'), [{ actor: admin.clientId }])
})

t.test('bad names, unknown applications and users without an account are refused with the cause', async (t) => {
  for (const kind of ['roles', 'groups']) {
    for (const [name, reason] of [
      [' ', 'empty'],
      ['x'.repeat(256), 'too_long'],
      ['a\nb', 'control_characters'],
    ]) {
      t.match(await admin.post(`/${kind}`, { name }), { status: 400, field: 'name', reason })
    }
    await made(kind, 'caf\u00e9')
    t.match(await admin.post(`/${kind}`, { name: ' cafe\u0301' }), { status: 409, code: 'name_taken' })
    t.match(await admin.post(`/${kind}/delete`, { name: 'unknown' }), { status: 404 })
  }
  const [name, gone] = ['caf\u00e9', await userWithoutAddress(k)]
  await k.app.userAdmin.delete(gone.id, OPERATOR)
  for (const path of ['/roles/grant', '/groups/add']) {
    t.match(await admin.post(path, { name, user: 'usr_legacy_primary' }), { status: 409, detail: /legacy/ })
    t.match(await admin.post(path, { name, user: gone.id }), { status: 409, detail: /deleted/ })
    t.match(await admin.post(path, { name, user: 'nobody' }), { status: 404 })
  }
  for (const to of [{}, { user: gone.id, group: name }]) {
    t.match(await admin.post('/roles/grant', { name, ...to }), { status: 400, field: 'user' })
  }
  for (const appId of ['wiki', '']) {
    const answers = [
      await admin.post('/roles', { name, appId }),
      await admin.post('/roles/delete', { name, appId }),
      await admin.post('/roles/grant', { name, appId, group: name }),
      await get('/roles', { appId }),
    ]
    for (const answer of answers) t.match(answer, { status: 404, field: 'appId' })
  }
})
