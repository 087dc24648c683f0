import type { FastifyRequest, onRequestAsyncHookHandler } from 'fastify'
import fp from 'fastify-plugin'
import type { App } from '../../plugins/platform/decorator.ts'
import { Problem } from '../../plugins/platform/errors.ts'
import { ADMIN_SCOPE } from '../../plugins/service-accounts/rules.ts'
import { type Admission, checkAdmission } from '../../plugins/sessions/principal.ts'

declare module 'fastify' {
  interface FastifyContextConfig {
    /**
     * Who may call the route; every route must say. `asked` admits the kinds of caller that the `allow` query parameter
     * names, and `admin` admits a service account with the admin scope.
     */
    access?: 'public' | 'user' | 'asked' | 'admin'
  }
}

function askedFor(request: FastifyRequest): Admission {
  const { allow, ...rest } = request.query as Record<string, unknown>
  return checkAdmission({
    ...rest,
    allow: allow
      ?.toString()
      .split(',')
      .map((kind) => kind.trim()),
  })
}

/** Gives each route the guard that it declares, before its body is read. A route that declares none stops the start. */
export default fp(
  async (instance) => {
    const { callers } = instance as App
    const guards: Record<'user' | 'asked' | 'admin', onRequestAsyncHookHandler> = {
      user: (request) => callers.admit(request, {}),
      asked: async (request) => callers.admit(request, askedFor(request)),
      admin: async (request) => {
        const { scopes } = await callers.admit(request, { allow: ['service'] })
        if (!scopes?.includes(ADMIN_SCOPE)) throw new Problem('forbidden', { detail: 'This needs the admin scope.' })
      },
    }

    instance.addHook('onRoute', (route) => {
      // The preflight route belongs to the CORS plugin.
      const access = route.method === 'OPTIONS' ? 'public' : route.config?.access
      if (!access) throw new Error(`${route.method} ${route.url} does not declare its access.`)
      if (access === 'public') return
      route.onRequest = [route.onRequest ?? [], guards[access]].flat()
      route.schema = { security: [{ bearer: [] }], ...route.schema }
    })
  },
  { name: 'keyturn-access', dependencies: ['keyturn-callers'] },
)
