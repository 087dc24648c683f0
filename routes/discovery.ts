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
      reply.header('cache-control', 'public, max-age=300').header('access-control-allow-origin', '*')
      return { keys: [...app.accessTokens.jwks().keys, ...(await app.keyRing.published())] }
    },
  )

  app.get('/openapi.json', { config: { access: 'public' }, schema: { summary: 'This document.' } }, () => app.openapi())
})
