import { createHash } from 'node:crypto'
import { readableOn, textOn } from '../../plugins/messages/colour.ts'
import { escapeHtml } from '../../plugins/messages/html.ts'
import type { Settings } from '../../plugins/platform/settings.ts'
import { icon } from './controls.ts'

export interface Visit {
  settings: Settings
  /** Already checked against the allowed origins. */
  returnTo: string | undefined
  /** An anchor to another page, which keeps `return_to`. */
  link(page: string, label: string, look?: string): string
}

export interface Page {
  title: string
  content: string
  status?: number
}

/** The `--surface` colours of pages.css. */
const SURFACES = { light: '#ffffff', dark: '#181b22' }

export function pagesPath({ publicUrl }: Settings): string {
  return new URL(`${publicUrl}/ui`).pathname
}

function theme({ brandColor }: Settings): string {
  const accent = (scheme: keyof typeof SURFACES): string => `--accent:${readableOn(SURFACES[scheme], brandColor)}`
  const brand = `--brand:${brandColor};--on-brand:${textOn(brandColor)}`
  return `:root{${brand};${accent('light')}}@media(prefers-color-scheme:dark){:root{${accent('dark')}}}`
}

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

function favicon({ logoUrl, brandColor }: Settings): string {
  const look = `xmlns="http://www.w3.org/2000/svg" style="background:${brandColor};border-radius:25%" fill="none" stroke="${textOn(brandColor)}" stroke-width="2"`
  return logoUrl ?? `data:image/svg+xml,${encodeURIComponent(icon('key').replace('<svg', `<svg ${look}`))}`
}

export function layOutPage(name: string, { title, content }: Page, { settings, returnTo }: Visit): string {
  const product = escapeHtml(settings.productName)
  const path = escapeHtml(pagesPath(settings))
  const logo = settings.logoUrl
    ? `<img src="${escapeHtml(settings.logoUrl)}" alt="">`
    : `<span class="mark">${icon('key')}</span>`
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta name="robots" content="noindex">
<title>${title} · ${product}</title>
<link rel="icon" href="${escapeHtml(favicon(settings))}">
<link rel="stylesheet" href="${path}/pages.css">
<style>${theme(settings)}</style>
<script type="module" src="${path}/pages.js"></script>
</head>
<body data-page="${name}" data-public-url="${escapeHtml(settings.publicUrl)}" data-return-to="${escapeHtml(returnTo ?? '')}">
<header class="brand">${logo}${product}</header>
<main>
<noscript><p class="notice error">This page needs JavaScript. Turn it on, then reload.</p></noscript>
${content}
</main>
</body>
</html>
`
}
