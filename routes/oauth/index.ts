import type { FastifyRequest } from 'fastify'
import { Type } from 'typebox'
import { Problem } from '../../plugins/platform/errors.ts'
import { principalOf } from '../../plugins/sessions/token-claims.ts'
import { parseBearer } from '../http/bearer.ts'
import { Names } from '../http/schemas.ts'
import { routes } from '../http/scope.ts'
import { type BodyCredentials, credentialsOf } from './credentials.ts'
import protocol, { FORM } from './protocol.ts'

// These routes are declared public because their handlers authenticate the OAuth client, whose credentials may be in
// the body. They have no rate limit by address, which would let a stranger behind the same gateway shut a service out.
const config = { access: 'public', rateLimit: false } as const

const Text = Type.Optional(Type.String())
const Seconds = Type.Optional(Type.Integer())
const clientFields = { client_id: Text, client_secret: Text }

const OAuthError = Type.Object(
  { error: Type.String(), error_description: Type.String() },
  { description: 'RFC 6749 §5.2.' },
)

const Token = Type.Object(
  { access_token: Type.String(), token_type: Type.Literal('Bearer'), expires_in: Type.Integer(), scope: Text },
  { description: 'RFC 6749 §5.1.' },
)

const Introspection = Type.Object(
  {
    active: Type.Boolean(),
    subject_type: Type.Optional(Type.Enum(['user', 'service'], { type: 'string' })),
    ...{ token_type: Text, iss: Text, aud: Text, sub: Text, sid: Text, iat: Seconds, exp: Seconds },
    ...{ auth_time: Seconds, provider: Text, assurance: Text, amr: Type.Optional(Type.Array(Type.String())) },
    ...{ client_id: Text, scope: Text, jti: Text, email: Text, email_verified: Type.Optional(Type.Boolean()) },
    ...{ name: Text, preferred_username: Text, roles: Type.Optional(Names), groups: Type.Optional(Names) },
  },
  { description: 'RFC 7662 §2.2. An inactive token has `active` alone.' },
)

export default routes(async (app) => {
  const { callers, clientCredentials, authentication } = app
  await app.register(protocol)

  /**
   * Requires client credentials or a service account's own access token (RFC 7662 §2.1 and §2.3). Any other token gets
   * a 401.
   */
  async function requireService(request: FastifyRequest, body: BodyCredentials): Promise<void> {
    const header = request.headers.authorization
    const bearer = body.client_secret ? undefined : parseBearer(header)?.token
    if (!bearer) await clientCredentials.authenticate(credentialsOf(header, body), callers.origin(request))
    else if ((await authentication.liveClaims(bearer))?.assurance !== 'service') throw new Problem('invalid_token')
  }

  app.post(
    '/token',
    {
      config,
      schema: {
        summary: 'Get a service’s access token. Send its credentials by HTTP Basic or in the body.',
        consumes: [FORM],
        body: Type.Object({
          grant_type: Type.String({ examples: ['client_credentials'] }),
          scope: Text,
          ...clientFields,
        }),
        response: { 200: Token, default: OAuthError },
      },
    },
    async (request) => {
      const { body, headers } = request
      if (body.grant_type !== 'client_credentials') throw new Problem('unsupported_grant_type')
      const credentials = credentialsOf(headers.authorization, body)
      const { accessToken, expiresIn, scope } = await clientCredentials.grant(
        credentials,
        body.scope,
        callers.origin(request),
      )
      return { access_token: accessToken, token_type: 'Bearer' as const, expires_in: expiresIn, scope }
    },
  )

  app.post(
    '/introspect',
    {
      config,
      schema: {
        summary: 'Whether an access token is live, and whose it is. The caller must be a service.',
        consumes: [FORM],
        body: Type.Object({ token: Text, token_type_hint: Text, ...clientFields }),
        response: { 200: Introspection, default: OAuthError },
      },
    },
    async (request) => {
      const { token } = request.body
      // Started together, the two checks share one round trip to the database.
      const [, claims] = await Promise.all([
        requireService(request, request.body),
        token === undefined ? undefined : authentication.liveClaims(token),
      ])
      if (token === undefined) throw new Problem('invalid_request', { detail: 'token is required.' })
      if (!claims) return { active: false }
      return { ...claims, active: true, token_type: 'Bearer', subject_type: principalOf(claims).subject.type }
    },
  )
})
