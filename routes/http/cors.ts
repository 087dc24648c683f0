import cors, { type FastifyCorsOptions } from '@fastify/cors'
import fp from 'fastify-plugin'
import type { App } from '../../plugins/platform/decorator.ts'
import { isWebOrigin } from '../../plugins/platform/setting-types.ts'

declare module 'fastify' {
  interface FastifyContextConfig {
    cors?: FastifyCorsOptions | false
  }
}

/** Lets the allowed origins call the routes of one prefix from a browser. */
export default fp(
  async (instance) => {
    const { allowedOrigins } = (instance as App).settings
    const policy: FastifyCorsOptions = {
      origin: allowedOrigins,
      credentials: true,
      methods: ['GET', 'POST', 'PATCH', 'DELETE'],
      allowedHeaders: ['authorization', 'content-type'],
      exposedHeaders: ['retry-after', 'keyturn-device'],
      maxAge: 7200,
    }
    // Packaged apps and browser extensions must get no cookies. A route's CORS policy cannot vary by origin, so the
    // header that allows cookies is removed from their responses.
    if (!allowedOrigins.every(isWebOrigin)) {
      instance.addHook('onSend', (request, reply, _payload, done) => {
        if (!isWebOrigin(request.headers.origin ?? '')) reply.removeHeader('access-control-allow-credentials')
        done()
      })
    }
    // @fastify/cors can be registered only once. If a hosting app has done so, its hook applies the policy in each
    // route's config.
    instance.addHook('onRoute', (route) => {
      route.config = { ...route.config, cors: policy }
    })
    if (!instance.hasRequestDecorator('corsPreflightEnabled')) await instance.register(cors, policy)
    else instance.options('*', { schema: { hide: true } }, (_request, reply) => reply.code(204).send())
  },
  { name: 'keyturn-cors' },
)
