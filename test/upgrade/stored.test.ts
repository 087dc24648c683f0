import t from 'tap'
import { newEmail, newStore, PASSWORD, SECRETS, tempDir } from '../support/app.ts'
import { addPasskey, withTotp } from '../support/factors.ts'
import { needsPostgres } from '../support/programs.ts'
import { installation, needsRelease, ok, RELEASED } from './release.ts'

t.setTimeout(240_000)

for (const embedded of [false, true]) {
  const name = `all that the last release stored in ${embedded ? 'an embedded folder' : 'PostgreSQL'} works`
  t.test(name, { ...(!embedded && needsPostgres), ...needsRelease }, async (t) => {
    // The release makes the folder, and the secrets in it, by itself.
    const store = embedded ? { dataDir: `${tempDir(t)}/data` } : { ...SECRETS, ...(await newStore(t)) }
    const { smtp, link, run, serve } = await installation(t, store)
    const { clientId, clientSecret } = await run(RELEASED, 'service-accounts', 'create', 'ops', '--scope', 'admin')
    const form = new URLSearchParams({
      grant_type: 'client_credentials',
      client_id: clientId,
      client_secret: clientSecret,
    })

    // The factors keep this object, so they follow it to the new release.
    const k = await serve(RELEASED)
    const admin = ok(await k.post('/oauth/token', form)).json().access_token
    const [user, forgetful, moving, holder, waiting, disabled] = await Promise.all(
      ['ada.lovelace@example.com', ...Array.from({ length: 5 }, newEmail)].map((email) => k.signUp(email)),
    )
    const first = await k.signIn(user)
    const session = ok(await k.post('/auth/refresh', { refreshToken: first.refreshToken })).json()
    const ended = await k.signIn(user)
    ok(await k.post('/auth/logout', { refreshToken: ended.refreshToken }))
    const guarded = await withTotp(k)
    ok(await guarded.answer(guarded.recoveryCodes[0]))
    const challenge = await guarded.challenge()
    const passkey = await addPasskey(k, (await k.signIn(holder)).accessToken)
    ok(await k.post(`/admin/users/${disabled.email}/disable`, {}, { token: admin }))

    const [registered, invited, moved] = Array.from({ length: 3 }, newEmail)
    ok(await k.post('/auth/register', { email: registered, password: PASSWORD }))
    ok(await k.post('/admin/users', { email: invited }, { token: admin }))
    ok(await k.post('/auth/request-password-reset', forgetful))
    ok(
      await k.post(
        '/account/email',
        { email: moved, password: PASSWORD },
        { token: (await k.signIn(moving)).accessToken },
      ),
    )
    const links = [
      ['verify-email', registered, PASSWORD],
      ['set-password', invited, 'a first password of my own'],
      ['reset-password', forgetful.email, 'a password to remember this time'],
      ['confirm-email', moved, PASSWORD],
    ]
    const tokens = await Promise.all(links.map(([, email]) => link(email)))
    smtp.down = true
    ok(await k.post('/auth/request-password-reset', waiting))
    await k.stop()

    smtp.down = false
    Object.assign(k, await serve())
    const status = async (response) => (await response).statusCode

    t.equal(await status(k.login(user)), 200, 'a password')
    t.ok((await status(k.login(disabled))) >= 400, 'a disabled user stays so')
    t.match((await k.get('/auth/session', session.accessToken)).json(), { email: user.email }, 'an access token')
    t.equal(await status(k.post('/auth/refresh', { refreshToken: session.refreshToken })), 200, 'a refresh token')
    t.equal(await status(k.get('/auth/session', ended.accessToken)), 401, 'an ended session stays so')
    t.equal(await status(k.post('/auth/refresh', { refreshToken: first.refreshToken })), 401, 'a used token stays so')

    t.ok((await guarded.answer(guarded.code(), challenge)).json().accessToken, 'TOTP, in a sign-in that had begun')
    t.ok((await guarded.answer(guarded.recoveryCodes[1])).json().accessToken, 'a recovery code')
    t.notOk((await guarded.answer(guarded.recoveryCodes[0])).json().accessToken, 'a used recovery code stays so')
    t.ok((await passkey.signIn()).json().accessToken, 'a passkey')

    for (const [at, [route, email, password]] of links.entries()) {
      t.equal(await status(k.post(`/auth/${route}`, { token: tokens[at], password })), 204, `a link to ${route}`)
      t.equal(await status(k.login({ email, password })), 200)
    }
    const reset = { token: await link(waiting.email), password: 'worth waiting for, this one' }
    t.equal(await status(k.post('/auth/reset-password', reset)), 204, 'a mail that was queued')

    t.equal(await status(k.post('/oauth/token', form)), 200, 'a service account')
    const found = await k.get('/admin/users?search=lovelace', admin)
    t.match(found.json().users, [user], 'its token, and the search for an old account')
  })
}
