import { badField } from './errors.ts'
import { isWebOrigin } from './setting-types.ts'
import type { Settings } from './settings.ts'

/** The address travels in a query and in mailed links, so it must fit the limits of proxies. */
const MAX_LENGTH = 4096

/** The address to send a browser on to, made absolute, if it lies on an allowed origin. */
export function allowedTarget({ publicUrl, allowedOrigins }: Settings, asked: unknown): string | undefined {
  if (typeof asked !== 'string' || !asked || !URL.canParse(asked, publicUrl)) return undefined
  const { href } = new URL(asked, publicUrl)
  // Comparing `origin` would let through a blob: URL, and one with credentials.
  const allowed = allowedOrigins.some((origin) => isWebOrigin(origin) && href.startsWith(`${origin}/`))
  return allowed && href.length <= MAX_LENGTH ? href : undefined
}

/** For the API, which refuses a bad address where a page ignores it. */
export function checkReturnTo(settings: Settings, asked: string | undefined): string | undefined {
  const target = allowedTarget(settings, asked)
  if (asked === undefined || target) return target
  throw badField(
    'invalid_request',
    'returnTo',
    `must be on an origin in ALLOWED_ORIGINS, and at most ${MAX_LENGTH} characters`,
  )
}
