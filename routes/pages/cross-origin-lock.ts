import { escapeHtml } from '../../plugins/messages/html.ts'
import { isWebOrigin } from '../../plugins/platform/setting-types.ts'
import { routes } from '../http/scope.ts'
import { PAGE_ROUTE } from './route-options.ts'

/** The hidden frame in which apps on other origins take turns with the cookie. The only page that may be framed. */
export default routes((app) => {
  const origins = app.settings.allowedOrigins.filter(isWebOrigin).join(' ')
  const policy = `default-src 'none'; script-src 'self'; base-uri 'none'; frame-ancestors ${origins}`
  const page = `<!doctype html><html lang="en" data-origins="${escapeHtml(origins)}"><title>Keyturn</title><script type="module" src="turns.js"></script></html>`

  app.get('/turns', PAGE_ROUTE, (_request, reply) =>
    // Browsers let frame-ancestors overrule the X-Frame-Options of a host's @fastify/helmet.
    reply.header('content-security-policy', policy).type('text/html; charset=utf-8').send(page),
  )
})
