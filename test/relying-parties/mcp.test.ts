import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js'
import Fastify from 'fastify'
import t from 'tap'
import { createVerifier } from '../../verifier.ts'
import { newApplication } from '../oidc/rig.ts'
import { claimsOf, onEnd } from '../support/app.ts'
import { serveApp } from '../support/browser.ts'
import { freePort } from '../support/programs.ts'
import { newVisitor } from './visitor.ts'

const INFO = { name: 'test', version: '1.0.0' }
const k = await serveApp(t)

// An MCP server that takes Keyturn's tokens, and has one tool that names its caller.
const port = await freePort()
const resource = `http://127.0.0.1:${port}/mcp`
const verify = createVerifier({ jwksUrl: `${k.url}/.well-known/jwks.json`, audience: resource })
const host = Fastify({ forceCloseConnections: true })
onEnd(t, () => host.close())
host.get('/.well-known/oauth-protected-resource/mcp', async () => ({ resource, authorization_servers: [k.url] }))
host.get('/mcp', (_request, reply) => reply.code(405).send())
host.post('/mcp', async (request, reply) => {
  const { subject } = await verify(request.headers.authorization)
  const server = new McpServer(INFO)
  server.registerTool('whoami', {}, () => ({ content: [{ type: 'text', text: subject.id }] }))
  const transport = new StreamableHTTPServerTransport({ enableJsonResponse: true })
  await server.connect(transport)
  await transport.handleRequest(request.raw, reply.hijack().raw, request.body)
})
await host.listen({ host: '127.0.0.1', port })

/** An MCP client that has been turned away once, and has sent its user to Keyturn. */
async function begin(t, user, columns) {
  const { id, secret } = await newApplication(k, { redirectUris: ['http://localhost/callback'], ...columns })
  const saved = {}
  const authProvider = {
    redirectUrl: 'http://localhost:49152/callback',
    clientMetadata: {},
    clientInformation: () => ({ client_id: id, client_secret: secret }),
    tokens: () => saved.tokens,
    saveTokens: (tokens) => Object.assign(saved, { tokens }),
    codeVerifier: () => saved.verifier,
    saveCodeVerifier: (verifier) => Object.assign(saved, { verifier }),
    invalidateCredentials: () => Object.assign(saved, { tokens: undefined }),
    redirectToAuthorization: (url) => Object.assign(saved, { url }),
  }
  const newTransport = () => new StreamableHTTPClientTransport(new URL(resource), { authProvider })
  const transport = newTransport()
  await t.rejects(new Client(INFO).connect(transport), { message: 'Unauthorized' })
  const visitor = newVisitor(k.url, user)
  return { saved, visitor, transport, newTransport, answer: (await visitor.visit(saved.url)).searchParams }
}

for (const isPublic of [true, false]) {
  t.test(`a ${isPublic ? 'public' : 'confidential'} MCP client finds Keyturn, signs in and refreshes`, async (t) => {
    const user = await k.signUp()
    const audiences = ['https://other.example.com', resource]
    const { saved, visitor, transport, newTransport, answer } = await begin(t, user, { isPublic, audiences })
    await transport.finishAuth(answer.get('code'))
    t.equal(claimsOf(saved.tokens.access_token).aud, resource)
    const client = new Client(INFO)
    onEnd(t, () => client.close())
    await client.connect(newTransport())
    const whoami = async () => (await client.callTool({ name: 'whoami' })).content[0].text
    t.equal(await whoami(), user.id)

    // A 401 makes the client refresh, and try again.
    saved.tokens.access_token = 'stale'
    t.equal(await whoami(), user.id)

    await visitor.post('/auth/logout', {})
    saved.tokens.access_token = 'stale'
    await t.rejects(whoami(), { message: 'Unauthorized' })
  })
}

t.test('a client gets no code for a server that is not among its audiences', async (t) => {
  const { answer } = await begin(t, await k.signUp(), { isPublic: true })
  t.same([answer.get('error'), answer.get('code')], ['invalid_target', null])
})
