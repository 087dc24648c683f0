import t from 'tap'
import { blockedOrDone } from '../races/pair.ts'
import { claimsOf, ORIGIN, PASSWORD, startApp } from '../support/app.ts'
import { needsPostgres } from '../support/programs.ts'
import { newApplication, newBrowser } from './rig.ts'

const k = await startApp(t)
const web = await newApplication(k, { device: true })
const alive = async (tokens) => (await web.userinfo(tokens.access_token)).statusCode === 200

/** Has the browser's user approve a device, and gives the device's next poll. */
async function approveDevice(browser) {
  const { device_code, user_code } = (await web.post('device_authorization', { scope: 'openid' })).json()
  await browser.account('POST', '/device', { userCode: user_code, approve: true })
  return async () =>
    (await web.post('token', { grant_type: 'urn:ietf:params:oauth:grant-type:device_code', device_code })).json()
}

t.test('a device or offline access ends with the other sessions, even if this browser granted it', async (t) => {
  const endings = {
    'a new password': (browser) =>
      browser.account('POST', '/password', { currentPassword: PASSWORD, newPassword: `${PASSWORD}!` }),
    'signing out elsewhere': (browser) => browser.account('DELETE', '/sessions'),
  }
  for (const [name, end] of Object.entries(endings)) {
    const browser = await newBrowser(k, await k.signUp())
    const granted = [
      await web.signIn(browser),
      await web.signIn(browser, { scope: 'openid offline_access' }),
      await (await approveDevice(browser))(),
    ]
    t.same(await Promise.all(granted.map(alive)), [true, true, true])
    await end(browser)
    t.same(await Promise.all(granted.map(alive)), [true, false, false], name)
  }
})

t.test('a logout does not deadlock with the ending of all sessions', { ...needsPostgres }, async (t) => {
  const user = await k.signUp()
  const browser = await newBrowser(k, user)
  const tokens = await web.signIn(browser)
  const { db, sessionStore } = k.app
  const id = claimsOf(browser.accessToken).sid
  // This moves the parent's row behind its child's, so that a single statement would lock the child first.
  await k.query(`update keyturn.sessions set expires_at = expires_at + interval '1 s' where id = '${id}'`)
  let all
  const logout = db.transaction(async (tx) => {
    await sessionStore.tryLock(tx, id)
    all = Promise.allSettled([db.transaction((other) => sessionStore.revoke(other, user.id, 'sessions_ended'))])
    await blockedOrDone(k, all)
    await sessionStore.revoke(tx, user.id, 'logout', { id })
  })
  t.match([...(await Promise.allSettled([logout])), ...(await all)], [{ status: 'fulfilled' }, { status: 'fulfilled' }])
  t.notOk(await alive(tokens))
})

t.test('an application never gets a token for the audience of Keyturn’s own', async (t) => {
  const api = 'https://api.example.com'
  const browser = await newBrowser(k, await k.signUp())
  const [both, only] = [
    await newApplication(k, { audiences: [ORIGIN, api] }),
    await newApplication(k, { audiences: [ORIGIN] }),
  ]
  t.same(claimsOf((await both.signIn(browser)).access_token).aud, api)
  t.same(claimsOf((await only.signIn(browser)).access_token).aud, only.id)
  t.match(await both.authorize(browser, { resource: ORIGIN }), { error: 'invalid_target' })
})

t.test('a code is of no use once its consent is withdrawn', async (t) => {
  const asking = await newApplication(k, { consent: true })
  const browser = await newBrowser(k, await k.signUp())
  const scope = 'openid offline_access'
  await browser.account('POST', `/applications/${asking.id}/consent`, { scope })
  t.match(await asking.signIn(browser, { scope }), { access_token: String })
  const { code } = await asking.authorize(browser, { scope })
  await browser.account('DELETE', `/applications/${asking.id}`)
  t.match(await asking.redeem(code), { error: 'invalid_grant' })
})

t.test('odd text is no server error', async (t) => {
  const stranger = await newBrowser(k)
  for (const [name, length] of Object.entries({ login_hint: 254, ui_locales: 99 }))
    t.match(await web.authorize(stranger, { [name]: `${'a'.repeat(length)}😀` }), { location: /ui\/sign-in/ }, name)
  const browser = await newBrowser(k, await k.signUp())
  t.match(String((await browser.account('DELETE', '/applications/%00')).statusCode), /^4/)
  for (const path of ['authorize', 'logout']) t.equal((await k.post(`/oauth/${path}`)).statusCode, 303)
})

t.test('an access token alone approves no device', async (t) => {
  const browser = await newBrowser(k, await k.signUp())
  browser.jar.clear()
  t.match(await (await approveDevice(browser))(), { error: 'authorization_pending' })
})

t.test('a logout reaches every application of a browser whose own session went unused', async (t) => {
  const browser = await newBrowser(k, await k.signUp())
  const [one, other] = [await web.signIn(browser), await web.signIn(browser)]
  await k.query(`
    update keyturn.sessions set last_used_at = now() - interval '15 days' where id = '${claimsOf(browser.accessToken).sid}'`)
  t.ok(await alive(other))
  await browser.send('GET', `/oauth/logout?id_token_hint=${one.id_token}`)
  t.same([await alive(one), await alive(other)], [false, false])
})

t.test('keys that could not be read are not cached as missing', async (t) => {
  const cold = await startApp(t)
  const { list } = cold.app.keyStore
  const caching = async () => (await cold.get('/.well-known/jwks.json')).headers['cache-control']
  cold.app.keyStore.list = () => Promise.reject(new Error('The database is away.'))
  t.equal(await caching(), 'no-store')
  cold.app.keyStore.list = list
  t.equal(await caching(), 'public, max-age=300')
})
