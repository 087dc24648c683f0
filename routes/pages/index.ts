import type { FastifyPluginAsync } from 'fastify'
import { escapeHtml } from '../../plugins/messages/html.ts'
import { isWebOrigin } from '../../plugins/platform/setting-types.ts'
import type { Settings } from '../../plugins/platform/settings.ts'
import { routes } from '../http/scope.ts'
import { account } from './account-page.ts'
import assets from './assets.ts'
import turns from './cross-origin-lock.ts'
import { forgot, signIn, signUp } from './entry-pages.ts'
import { layOutPage, type Page, pagesPath, securityHeaders, type Visit } from './layout.ts'
import { confirmEmail, reset, setPassword, verify } from './link-pages.ts'
import { PAGE_ROUTE } from './route-options.ts'

const PAGES: Record<string, (visit: Visit) => Page> = {
  'sign-in': signIn,
  'sign-up': signUp,
  forgot,
  verify,
  reset,
  'set-password': setPassword,
  'confirm-email': confirmEmail,
  account,
}

function allowedTarget(settings: Settings, query: unknown): string | undefined {
  const { return_to: asked } = query as Record<string, unknown>
  if (typeof asked !== 'string' || !asked || !URL.canParse(asked, settings.publicUrl)) return undefined
  const { href } = new URL(asked, settings.publicUrl)
  // Comparing `origin` would let through a blob: URL, and one with credentials. Any installed app can claim a scheme.
  return settings.allowedOrigins.filter(isWebOrigin).some((origin) => href.startsWith(`${origin}/`)) ? href : undefined
}

function carried(returnTo: string | undefined): string {
  return returnTo ? `?return_to=${encodeURIComponent(returnTo)}` : ''
}

/** Leads from the root of its scope to sign-in, at the one origin where the cookie works. */
export function entrance(settings: Settings): FastifyPluginAsync {
  return routes((app) => {
    app.get('/', PAGE_ROUTE, (request, reply) =>
      reply.redirect(`${settings.publicUrl}/ui/sign-in${carried(allowedTarget(settings, request.query))}`),
    )
  })
}

/** No page holds anything about a user: its script asks the JSON API, through the client. */
export default routes((app) => {
  const { settings } = app
  const headers = securityHeaders(settings)

  for (const [name, render] of Object.entries(PAGES)) {
    app.get(`/${name}`, PAGE_ROUTE, (request, reply) => {
      const returnTo = allowedTarget(settings, request.query)
      const link: Visit['link'] = (page, label, look) =>
        `<a href="${escapeHtml(`${pagesPath(settings)}/${page}${carried(returnTo)}`)}"${look ? ` class="${look}"` : ''}>${label}</a>`
      const visit = { settings, returnTo, link }
      const page = render(visit)
      reply.headers(headers).type('text/html; charset=utf-8')
      return reply.code(page.status ?? 200).send(layOutPage(name, page, visit))
    })
  }
  app.register(entrance(settings))
  app.register(assets)
  app.register(turns)
})
