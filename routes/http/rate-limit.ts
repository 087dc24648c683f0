import rateLimit from '@fastify/rate-limit'
import type { FastifyRequest } from 'fastify'
import fp from 'fastify-plugin'
import type { App } from '../../plugins/platform/decorator.ts'
import { Problem } from '../../plugins/platform/errors.ts'

declare module 'fastify' {
  interface FastifyContextConfig {
    /**
     * False exempts the route from the coarse rate limit. `rateLimit: false` does so too, and also logs its successful
     * requests at debug level: use that for routes that machines call constantly.
     */
    coarseLimit?: false
  }
}

/**
 * A coarse rate limit for each network address, counted by each replica across all routes that are not exempt. Password
 * guessing is stopped by the lockout, not by this. No X-RateLimit headers are sent, because they would make otherwise
 * identical refusals differ.
 */
export default fp(
  async (instance) => {
    const { settings, callers } = instance as App
    if (settings.rateLimitPerMinute === 0) return
    // A hosting app may have registered the plugin already.
    if (!instance.hasDecorator('createRateLimit')) await instance.register(rateLimit, { global: false })
    const count = instance.createRateLimit({
      max: settings.rateLimitPerMinute,
      timeWindow: 60_000,
      keyGenerator: (request) => `keyturn ${callers.origin(request).network}`,
    })

    async function coarseLimit(request: FastifyRequest): Promise<void> {
      const limit = await count(request)
      if (!limit.isAllowed && limit.isExceeded)
        throw new Problem('too_many_requests', { retryAfter: limit.ttlInSeconds })
    }

    instance.addHook('onRoute', (route) => {
      if (route.config?.rateLimit === false || route.config?.coarseLimit === false) return
      route.onRequest = [route.onRequest ?? [], coarseLimit].flat()
    })
  },
  { name: 'keyturn-coarse-limit', dependencies: ['keyturn-callers'] },
)
