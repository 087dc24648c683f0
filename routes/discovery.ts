import { Type } from 'typebox'
import { routes } from './http/scope.ts'

const Jwks = Type.Object(
  { keys: Type.Array(Type.Object({}, { additionalProperties: true })) },
  { description: 'RFC 7517.' },
)

export default routes((app) => {
  app.get(
    '/.well-known/jwks.json',
    {
      config: { access: 'public', rateLimit: false },
      schema: { summary: 'The public keys that verify tokens. Keyturn’s own come first.', response: { 200: Jwks } },
    },
    async (_request, reply) => {
      const keys = [...app.accessTokens.jwks().keys, ...(await app.keyRing.published())]
      // A list that may lack the applications' keys must not be kept.
      reply.header('cache-control', app.keyRing.isRead() ? 'public, max-age=300' : 'no-store')
      reply.header('access-control-allow-origin', '*')
      return { keys }
    },
  )

  app.get('/openapi.json', { config: { access: 'public' }, schema: { summary: 'This document.' } }, () => app.openapi())
})
