import fp from 'fastify-plugin'
import type { App } from '../../plugins/platform/decorator.ts'

const PROBES = new Set(['/healthz', '/readyz'])

/**
 * Records the duration of each request. The label is the route's pattern, because with URLs any visitor could create
 * new metric series.
 */
export default fp(
  async (instance) => {
    const { metrics } = instance as App
    if (!metrics) return
    instance.addHook('onResponse', (request, reply, done) => {
      const route = request.routeOptions.url
      const status = reply.statusCode
      metrics.requests.observe({ method: request.method, route, status }, reply.elapsedTime / 1000)
      // Probes and unknown URLs are not counted. On a small site they far outnumber people, and would hide that every
      // login fails.
      if (route && !PROBES.has(route)) metrics.responses.inc({ outcome: status >= 500 ? 'error' : 'ok' })
      done()
    })
  },
  { name: 'keyturn-timing' },
)
