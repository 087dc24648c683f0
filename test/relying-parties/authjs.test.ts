import { Auth } from '@auth/core'
import t from 'tap'
import { newApplication } from '../oidc/rig.ts'
import { serveApp } from '../support/browser.ts'
import { keepCookies, newVisitor } from './visitor.ts'

const SITE = 'https://app.example.com'
const k = await serveApp(t)

/** A site that uses Auth.js, and one browser's cookies for it. `account` is what Auth.js got from Keyturn. */
async function newSite(columns?) {
  const application = await newApplication(k, {
    redirectUris: [`${SITE}/auth/callback/keyturn`],
    postLogoutRedirectUris: [`${SITE}/`],
    ...columns,
  })
  const { id: clientId, secret: clientSecret } = application
  const config = {
    providers: [{ id: 'keyturn', name: 'Keyturn', type: 'oidc', issuer: k.url, clientId, clientSecret }],
    basePath: '/auth',
    secret: 'a secret for the cookies of Auth.js',
    trustHost: true,
    logger: { error: (error) => site.errors.push(error) },
    events: { signIn: ({ account }) => Object.assign(site, { account }) },
  }
  const jar = new Map()
  async function send(url, options?) {
    const headers = { cookie: [...jar].map((pair) => pair.join('=')).join('; ') }
    const response = await Auth(new Request(new URL(url, SITE), { headers, ...options }), config)
    keepCookies(jar, response)
    return response
  }
  async function submit(path) {
    const body = new URLSearchParams(await (await send('/auth/csrf')).json())
    return (await send(path, { method: 'POST', body })).headers.get('location')
  }
  const site = {
    application,
    submit,
    errors: [],
    account: undefined,
    signIn: async (visitor) => send(await visitor.visit(await submit('/auth/signin/keyturn'))),
    session: async () => (await send('/auth/session')).json(),
  }
  return site
}

t.test('Auth.js signs in on its defaults, with tokens that refresh and sign out', async (t) => {
  const [site, user] = [await newSite(), await k.signUp()]
  const visitor = newVisitor(k.url, user)
  await site.signIn(visitor)
  t.same(site.errors, [])
  t.match(await site.session(), { user: { email: user.email } })
  t.equal(site.account.providerAccountId, user.id)

  // Auth.js leaves refreshing, and signing out at the provider, to the site's own code.
  const { refresh_token, id_token } = site.account
  t.match(await site.application.refresh(refresh_token), { refresh_token, access_token: String })
  await site.submit('/auth/signout')
  t.equal(await site.session(), null)
  const query = new URLSearchParams({ id_token_hint: id_token, post_logout_redirect_uri: `${SITE}/` })
  t.equal((await visitor.visit(`${k.url}/oauth/logout?${query}`)).href, `${SITE}/`)
  t.match(await site.application.refresh(refresh_token), { error: 'invalid_grant' })
})

t.test('a user who lacks the required role gets no session', async (t) => {
  const site = await newSite({ requireRole: 'staff' })
  const answer = await site.signIn(newVisitor(k.url, await k.signUp()))
  t.equal(answer.headers.get('location'), `${SITE}/auth/signin?error=OAuthCallbackError`)
  t.equal(await site.session(), null)
})
