import fp from 'fastify-plugin'
import type { App } from '../../plugins/platform/decorator.ts'

const PROBES = new Set(['/healthz', '/readyz'])

/** Times each request by its route's pattern: URLs would make a series for every visitor's whim. */
export default fp(
  async (instance) => {
    const { metrics } = instance as App
    if (!metrics) return
    instance.addHook('onResponse', (request, reply, done) => {
      const route = request.routeOptions.url
      const status = reply.statusCode
      metrics.requests.observe({ method: request.method, route, status }, reply.elapsedTime / 1000)
      // On a small site, probes and scanners far outnumber people, and would hide that every login fails.
      if (route && !PROBES.has(route)) metrics.responses.inc({ outcome: status >= 500 ? 'error' : 'ok' })
      done()
    })
  },
  { name: 'keyturn-timing' },
)
