import type { FastifyPluginAsync } from 'fastify'
import { routes } from '../http/scope.ts'

const WELL_KNOWN = '/.well-known/oauth-authorization-server'
const METHODS = ['client_secret_basic', 'client_secret_post']

function serve(path: string, issuer: string, schema: { summary: string } | { hide: true }): FastifyPluginAsync {
  // The document is sent as text, so that a hosting app's serializer cannot change it.
  const document = JSON.stringify({
    issuer,
    token_endpoint: `${issuer}/oauth/token`,
    introspection_endpoint: `${issuer}/oauth/introspect`,
    jwks_uri: `${issuer}/.well-known/jwks.json`,
    grant_types_supported: ['client_credentials'],
    // RFC 8414 requires this field even of a server that has no authorization endpoint.
    response_types_supported: [],
    token_endpoint_auth_methods_supported: METHODS,
    introspection_endpoint_auth_methods_supported: METHODS,
  })
  return async (app) => {
    app.get(path, { config: { access: 'public', rateLimit: false }, schema }, (_request, reply) => {
      reply.header('cache-control', 'public, max-age=300').header('access-control-allow-origin', '*')
      return reply.type('application/json').send(document)
    })
  }
}

/** RFC 8414 §3.1 puts an issuer's path after the well-known one. Register this at the root of the site. */
export function metadataAtRoot(issuer: string): FastifyPluginAsync {
  const path = new URL(issuer).pathname.replace(/\/$/, '')
  // The router reads a lone colon as a parameter.
  return path ? serve(WELL_KNOWN + path.replaceAll(':', '::'), issuer, { hide: true }) : async () => {}
}

export default routes((app) => {
  const issuer = app.settings.publicUrl
  app.register(serve(WELL_KNOWN, issuer, { summary: 'The OAuth metadata, by RFC 8414.' }))
  if (app.prefix === '') app.register(metadataAtRoot(issuer))
})
