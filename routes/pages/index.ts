import type { FastifyPluginAsync, FastifyRequest } from 'fastify'
import type { Settings } from '../../plugins/platform/settings.ts'
import { routes } from '../http/scope.ts'
import assets from './assets.ts'
import turns from './cross-origin-lock.ts'
import { PAGE_ROUTE } from './route-options.ts'
import { carriedParameters, type Page, pageSender } from './send-page.ts'

/** The pages by their paths under /ui. None holds anything about a user: its view asks the JSON API. */
const pages = (_settings: Settings): Record<string, Page> => ({
  'sign-in': { view: 'sign-in', title: 'common.signIn', messages: [] },
  account: { view: 'account', title: 'common.yourAccount', messages: ['account'] },
})

/** A page's address at PUBLIC_URL, the one origin where the cookie and passkeys work. */
function addressOf(name: string, settings: Settings, request: FastifyRequest): string {
  const query = String(new URLSearchParams(carriedParameters(settings, request)))
  return `${settings.publicUrl}/ui/${name}${query && `?${query}`}`
}

/** Leads from the root of its scope to sign-in. */
export function entrance(settings: Settings): FastifyPluginAsync {
  return routes((app) => {
    app.get('/', PAGE_ROUTE, (request, reply) => reply.redirect(addressOf('sign-in', settings, request)))
  })
}

export default routes((app) => {
  const { settings } = app
  const sendPage = pageSender(app)
  for (const [name, page] of Object.entries(pages(settings))) {
    app.get(`/${name}`, PAGE_ROUTE, (request, reply) => sendPage(request, reply, page))
  }
  app.register(entrance(settings))
  app.register(assets)
  app.register(turns)
})
