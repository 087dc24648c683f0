import { PASSWORD } from '../support/app.ts'

/** A person with a cookie jar, who uses the Keyturn at `issuer` over HTTP and signs in whenever it asks. */
export function newVisitor(issuer, { email }) {
  const jar = new Map()
  async function send(url, { headers, ...options } = {}) {
    const cookie = [...jar].map((pair) => pair.join('=')).join('; ')
    const response = await fetch(url, { redirect: 'manual', headers: { cookie, ...headers }, ...options })
    keepCookies(jar, response)
    return response
  }
  async function post(path, body, token?) {
    const headers = {
      'content-type': 'application/json',
      origin: new URL(issuer).origin,
      ...(token && { authorization: `Bearer ${token}` }),
    }
    const response = await send(issuer + path, { method: 'POST', headers, body: JSON.stringify(body) })
    if (!response.ok) throw new Error(`${path} answered ${await response.text()}`)
    return response
  }

  const visitor = {
    post,
    /** How often the password was typed. */
    signIns: 0,
    async signIn() {
      visitor.signIns++
      return (await (await post('/auth/login', { email, password: PASSWORD })).json()).accessToken
    },
    /** Follows Keyturn's redirects, and gives the first address that is not Keyturn's. */
    async visit(address) {
      let url = new URL(address)
      for (let hops = 0; hops < 5; hops++) {
        if (!url.href.startsWith(`${issuer}/`)) return url
        if (url.href.startsWith(`${issuer}/ui/sign-in?`)) {
          await visitor.signIn()
          url = new URL(url.searchParams.get('return_to'))
        }
        const response = await send(url)
        if (!response.headers.has('location')) throw new Error(`${url} showed a page, with status ${response.status}.`)
        url = new URL(response.headers.get('location'), url)
      }
      throw new Error(`The redirects go round at ${url}.`)
    },
  }
  return visitor
}

export function keepCookies(jar, response) {
  for (const line of response.headers.getSetCookie()) {
    const [, name, value] = /^([^=]+)=([^;]*)/.exec(line)
    value ? jar.set(name, value) : jar.delete(name)
  }
}
