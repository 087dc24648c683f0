import { Type } from 'typebox'
import { Problem } from '../../plugins/platform/errors.ts'
import { Empty, PrincipalResponse, TokenResponse } from '../http/schemas.ts'
import { routes } from '../http/scope.ts'
import { createAuthHeaders } from './forward-auth.ts'

const RefreshToken = Type.Optional(Type.String({ description: 'Leave it out to use the cookie.' }))
const RetryKey = Type.String({
  minLength: 22,
  maxLength: 256,
  description: 'Random, and saved before sending. With the same token and key, a lost response can be asked for again.',
})

export default routes((app) => {
  const { callers, transport } = app
  const authHeaders = createAuthHeaders()

  app.post(
    '/refresh',
    {
      config: { access: 'public' },
      schema: {
        summary: 'Trade a refresh token for its successor and a new access token.',
        body: Type.Object({ refreshToken: RefreshToken, retryKey: Type.Optional(RetryKey) }),
        response: { 200: TokenResponse },
      },
    },
    async (request, reply) => {
      const { way, token } = transport.read(request, request.body.refreshToken)
      if (token === undefined) throw new Problem('missing_refresh_token')
      return transport.deliver(
        reply,
        way,
        await app.refresh.rotate(token, request.body.retryKey, callers.origin(request)),
      )
    },
  )

  app.post(
    '/logout',
    {
      // Logout has no rate limit, because a refused logout would leave the session alive.
      config: { access: 'public', coarseLimit: false },
      schema: {
        summary: 'End one session.',
        body: Type.Object({ refreshToken: RefreshToken }),
        response: { 204: Empty },
      },
    },
    async (request, reply) => {
      const { way, token } = transport.read(request, request.body.refreshToken)
      if (token !== undefined) await app.refresh.logout(token, callers.origin(request))
      if (way === 'cookie') transport.clearCookie(reply)
      return reply.code(204).send()
    },
  )

  app.get(
    '/session',
    {
      // There is no rate limit: a reverse proxy calls this for all of its visitors from one address, and would turn a
      // 429 into a 500.
      config: { access: 'asked', rateLimit: false },
      schema: {
        summary: 'Who holds this token, checked live. Also answered in X-Auth-* headers, for proxies.',
        querystring: Type.Object({
          allow: Type.Optional(Type.String({ description: 'Some of `user,service,legacy`. The default is `user`.' })),
          audience: Type.Optional(
            Type.String({ description: 'Take an application’s token for this audience, in place of Keyturn’s own.' }),
          ),
          role: Type.Optional(Type.String({ description: 'A role that the caller must hold now.' })),
          assurance: Type.Optional(Type.Enum(['single_factor', 'multi_factor'], { type: 'string' })),
        }),
        response: { 200: PrincipalResponse },
      },
    },
    (request, reply) => {
      const principal = callers.principal(request)
      reply.headers(authHeaders(principal))
      return principal
    },
  )
})
