import { getEventListeners } from 'node:events'
import t from 'tap'
import { createClient } from '../../browser/client.ts'
import { eventually } from '../support/process.ts'
import { memory, startRig } from './rig.ts'

const REFRESH = '/auth/refresh'
const rig = await startRig(t, { host: '127.0.0.1' })
t.afterEach(() => {
  for (const path of Object.keys(rig.faults)) delete rig.faults[path]
})

async function signedIn() {
  const [user, storage, controller] = [await rig.signUp(), memory(), new AbortController()]
  const restart = (options) => createClient({ baseUrl: rig.url, storage, ...options })
  const client = restart()
  await client.login(user.email, user.password)
  return { user, client, restart, controller, bound: client.withSignal(controller.signal) }
}

/** Cancels a call once the server has acted on it. Resolves to the function that sends the answer after all. */
async function cancelLate(t, controller, path, call) {
  const held = rig.holdNext(path)
  const rejected = t.rejects(call(), { code: 'cancelled', status: 0 })
  const release = await held
  controller.abort()
  await rejected
  return release
}

t.test('a request that hangs fails as network, and a refresh that does so keeps the session', async (t) => {
  const { user, client, restart } = await signedIn()
  const hasty = restart({ timeout: 200 })
  const hang = ({ forward }) => forward().then(() => new Promise(() => {}))
  rig.faults['/auth/request-password-reset'] = rig.faults[REFRESH] = hang
  await t.rejects(hasty.requestPasswordReset(user.email), { code: 'network' })
  await t.rejects(hasty.restore(), { code: 'network' })
  delete rig.faults[REFRESH]
  t.equal((await client.refresh()).id, user.id)
  t.equal(await rig.thefts(), 0)
  for (const timeout of [0, -1, Number.NaN, Number.POSITIVE_INFINITY])
    t.throws(() => restart({ timeout }), /timeout must/)
})

t.test('a cancelled refresh goes on for the others that share it', async (t) => {
  const { user, client, bound, controller, restart } = await signedIn()
  const sent = rig.calls(REFRESH).length
  const release = await cancelLate(t, controller, REFRESH, bound.refresh)
  const shared = client.refresh()
  release()
  t.equal((await shared).id, user.id)
  t.equal(rig.calls(REFRESH).length, sent + 1)
  t.equal(bound.user, client.user)
  t.equal((await restart().restore()).id, user.id)
  t.equal(await rig.thefts(), 0)
})

t.test('a call that is cancelled while it waits for a refresh is never sent', async (t) => {
  for (const [path, call] of Object.entries({
    '/account/delete': (client, user) => client.deleteAccount(user.password),
    '/auth/login': (client, user) => client.login(user.email, user.password),
    '/auth/logout': (client) => client.logout(),
    '/echo': (client) => client.fetch(`${rig.url}/echo`),
  })) {
    const { user, restart, controller } = await signedIn()
    const [client, sent] = [restart(), rig.calls(path).length]
    const release = await cancelLate(t, controller, REFRESH, () => {
      client.restore()
      return call(client.withSignal(controller.signal), user)
    })
    release()
    await client.refresh()
    await client.refresh()
    t.equal((await client.profile()).id, user.id)
    t.equal(rig.calls(path).length, sent, path)
  }
})

t.test('a cancelled sign-in leaves the earlier user signed in', async (t) => {
  const { user, client, bound, controller, restart } = await signedIn()
  const other = await rig.signUp()
  const release = await cancelLate(t, controller, '/auth/login', () => bound.login(other.email, other.password))
  release()
  t.equal((await client.refresh()).id, user.id)
  t.equal((await restart().restore()).id, user.id)
})

t.test('after a logout with no answer, restore tells what happened', async (t) => {
  const { user, client, bound, controller } = await signedIn()
  rig.faults['/auth/logout'] = () => {}
  await t.rejects(client.logout(), { code: 'network' })
  t.equal((await client.restore()).id, user.id)
  await cancelLate(t, controller, '/auth/logout', bound.logout)
  t.equal(await client.restore(), null)
})

t.test('a new address is reported although its confirmation got no answer', async (t) => {
  const { user, client } = await signedIn()
  const email = `new.${user.email}`
  await client.changeEmail(email, user.password)
  rig.faults['/auth/confirm-email'] = async ({ forward }) => void (await forward())
  await t.rejects(client.confirmEmail(await rig.lastToken(email), user.password), { code: 'network' })
  t.ok(await eventually(() => client.user.email === email, 10))
})

t.test('signals combine, and keep no listeners', async (t) => {
  const { client, bound, controller } = await signedIn()
  await bound.profile()
  await bound.refresh()
  await new Promise(setImmediate)
  t.same(getEventListeners(controller.signal, 'abort'), [])
  await t.rejects(bound.fetch(`${rig.url}/echo`, { signal: AbortSignal.abort() }), { name: 'AbortError' })
  await t.rejects(bound.withSignal(AbortSignal.abort()).profile(), { code: 'cancelled' })
  controller.abort()
  await t.rejects(bound.withSignal(new AbortController().signal).profile(), { code: 'cancelled' })
  t.ok(await client.profile())
})
