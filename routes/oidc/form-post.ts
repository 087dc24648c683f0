import { createHash } from 'node:crypto'
import type { FastifyReply } from 'fastify'
import { escapeHtml } from '../../plugins/messages/html.ts'

const SCRIPT = 'document.forms[0].submit()'
// There is no form-action: browsers would apply it to the application's own redirects too.
const POLICY = `default-src 'none'; script-src 'sha256-${createHash('sha256').update(SCRIPT).digest('base64')}'; base-uri 'none'; frame-ancestors 'none'`

/** OAuth 2.0 Form Post Response Mode: a page that posts the response to the application by itself. */
export function sendFormPost(
  reply: FastifyReply,
  uri: string,
  response: Record<string, string | undefined>,
): FastifyReply {
  const fields = Object.entries(response).flatMap(([name, value]) =>
    value === undefined ? [] : `<input type="hidden" name="${name}" value="${escapeHtml(value)}">`,
  )
  const form = `<form method="post" action="${escapeHtml(uri)}">${fields.join('')}<noscript><button>→</button></noscript></form>`
  return reply
    .headers({ 'content-security-policy': POLICY, 'referrer-policy': 'strict-origin' })
    .type('text/html; charset=utf-8')
    .send(`<!doctype html><meta charset="utf-8"><title>…</title>${form}<script>${SCRIPT}</script>`)
}
