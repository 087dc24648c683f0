import Fastify, { type RouteOptions } from 'fastify'
import { decorator, type With } from '../../plugins/platform/decorator.ts'
import { VERSION } from '../../plugins/platform/version.ts'
import { ProblemResponse } from './schemas.ts'

declare module '../../plugins/platform/decorator.ts' {
  interface Decorators {
    openapi: ReturnType<typeof createOpenapi>
  }
}

const NEEDS = ['settings'] as const

const PROBLEM = { description: 'An error.', content: { 'application/problem+json': { schema: ProblemResponse } } }

type Route = Pick<RouteOptions, 'method' | 'url' | 'schema'>

/**
 * Builds the OpenAPI document on a separate Fastify instance, so that @fastify/swagger, which is slow to load, is
 * loaded only when someone asks for the document.
 */
async function describe(routes: Route[], publicUrl: string): Promise<object> {
  const copy = Fastify({ exposeHeadRoutes: false })
  copy.setValidatorCompiler(() => () => true).setSerializerCompiler(() => String)
  await copy.register(import('@fastify/swagger'), {
    openapi: {
      openapi: '3.1.0',
      info: { title: 'Keyturn', version: VERSION },
      servers: [{ url: publicUrl }],
      components: { securitySchemes: { bearer: { type: 'http', scheme: 'bearer', bearerFormat: 'JWT' } } },
    },
    stripBasePath: false,
  })
  for (const { schema, ...route } of routes) {
    const response = { default: PROBLEM, ...(schema?.response as object) }
    copy.route({ ...route, schema: { ...schema, response }, handler() {} })
  }
  await copy.ready()
  return copy.swagger()
}

/** Collects the schemas of the routes that are registered after it. */
function createOpenapi(app: With<typeof NEEDS>) {
  const routes: Route[] = []
  let document: Promise<object> | undefined
  app.addHook('onRoute', ({ method, url, schema }) => {
    // The server's URL already ends in the prefix.
    if (method !== 'HEAD' && !schema?.hide) routes.push({ method, url: url.slice(app.prefix.length), schema })
  })
  return (): Promise<object> => (document ??= describe(routes, app.settings.publicUrl))
}

export default decorator('openapi', NEEDS, createOpenapi)
