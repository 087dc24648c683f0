import fp from 'fastify-plugin'
import core from './plugins/index.ts'
import type { CoreOptions } from './plugins/options.ts'
import callers from './routes/http/callers.ts'
import http from './routes/index.ts'

/** The whole product as one plugin. It decorates the instance that it is registered on. */
export default fp<CoreOptions>(
  async (app, options) => {
    app.register(core, options)
    app.register(callers)
    app.register(http)
  },
  { name: 'keyturn-app', fastify: '5.x' },
)
