import { createHash } from 'node:crypto'
import { readableOn, textOn } from '../../plugins/messages/colour.ts'
import type { Settings } from '../../plugins/platform/settings.ts'

/** The `--surface` colours of pages.css. */
const SURFACES = { light: '#ffffff', dark: '#181b22' }

export function theme({ brandColor }: Settings): string {
  const accent = (scheme: keyof typeof SURFACES): string => `--accent:${readableOn(SURFACES[scheme], brandColor)}`
  const brand = `--brand:${brandColor};--on-brand:${textOn(brandColor)}`
  return `:root{${brand};${accent('light')}}@media(prefers-color-scheme:dark){:root{${accent('dark')}}}`
}

/** An application may sign in through a popup, and any stricter policy on the way cuts that off from its opener. */
export const KEEP_OPENER = { 'cross-origin-opener-policy': 'unsafe-none' }

/** Set by hand and per route, so that they replace those of a host's @fastify/helmet and never reach its routes. */
export function securityHeaders(settings: Settings): Record<string, string> {
  const policy = [
    "default-src 'none'",
    "script-src 'self'",
    `style-src 'self' 'sha256-${createHash('sha256').update(theme(settings)).digest('base64')}'`,
    `img-src ${settings.logoUrl ? new URL(settings.logoUrl).origin : 'data:'}`,
    "connect-src 'self'",
    "form-action 'none'",
    "base-uri 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ]
  return {
    'content-security-policy': policy.join('; '),
    'cross-origin-opener-policy': 'same-origin',
    // It would block a logo on another origin.
    'cross-origin-embedder-policy': 'unsafe-none',
    'referrer-policy': 'same-origin',
    'x-frame-options': 'DENY',
  }
}
