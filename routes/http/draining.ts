import { setTimeout } from 'node:timers/promises'
import type { App } from '../../plugins/platform/decorator.ts'
import { Problem } from '../../plugins/platform/errors.ts'

/**
 * How long a stopping server waits for open requests. It exceeds both the request timeout and any wait for the
 * database.
 */
export const DRAIN_SECONDS = 15

/** Call it before the server starts. The function that it returns stops the server without failing a request. */
export function drainable(server: App): () => Promise<void> {
  let draining = false
  server.addHook('onRequest', (request, reply, done) => {
    if (!draining) return done()
    // Tell a proxy not to reuse this connection: a request sent just as it closes would be lost.
    reply.header('connection', 'close')
    done(request.routeOptions.url === '/readyz' ? new Problem('unavailable') : undefined)
  })

  return async () => {
    draining = true
    // Load balancers learn of a stop only after it has begun, and keep sending for a moment.
    await setTimeout((server.settings.shutdownDelay ?? 0) * 1000)
    const deadline = performance.now() + DRAIN_SECONDS * 1000
    const sweeping = setInterval(() => {
      if (performance.now() < deadline) server.server.closeIdleConnections()
      else server.server.closeAllConnections()
    }, 100)
    await server.close().finally(() => clearInterval(sweeping))
  }
}
