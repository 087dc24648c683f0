import { textOn } from '../messages/colour.ts'
import { escapeHtml } from '../messages/html.ts'
import type { Settings } from '../platform/settings.ts'

export interface MailContent {
  subject: string
  body: string
  action?: { label: string; url: string }
  /** What to do if the reader did not expect this mail. */
  footer: string
}

type Brand = Pick<Settings, 'productName' | 'brandColor' | 'logoUrl'>

const FONT = "font-family:system-ui,-apple-system,'Segoe UI',Roboto,Helvetica,Arial,sans-serif"

function button({ label, url }: NonNullable<MailContent['action']>, colour: string): string {
  return `<table role="presentation" cellpadding="0" cellspacing="0" style="margin:28px 0"><tr><td bgcolor="${colour}" style="border-radius:8px">
<a href="${escapeHtml(url)}" style="display:inline-block;padding:12px 22px;color:${textOn(colour)};font-weight:600;text-decoration:none">${escapeHtml(label)}</a>
</td></tr></table>
<p style="margin:0;font-size:13px;color:#565d6b">Or copy this link into your browser:<br><span style="word-break:break-all">${escapeHtml(url)}</span></p>`
}

/** Tables and inline styles, since mail programs drop style sheets and some ignore the width of anything else. */
export function layOut(content: MailContent, brand: Brand): { subject: string; text: string; html: string } {
  const { subject, body, action, footer } = content
  const { productName, brandColor, logoUrl } = brand
  const text = [body, action && `${action.label}:\n${action.url}`, footer, productName].filter(Boolean).join('\n\n')
  // The name stays beside the logo, because many readers block images.
  const logo = logoUrl
    ? `<img src="${escapeHtml(logoUrl)}" alt="" height="28" style="margin-right:10px;vertical-align:middle">`
    : ''
  const html = `<!doctype html>
<html lang="en">
<head><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>${escapeHtml(subject)}</title></head>
<body style="margin:0;padding:32px 12px;background:#f4f5f7">
<table role="presentation" align="center" width="100%" cellpadding="0" cellspacing="0" style="max-width:520px;color:#171a21;${FONT};font-size:16px;line-height:1.55">
<tr><td style="padding:0 4px 16px;font-size:18px;font-weight:700">${logo}${escapeHtml(productName)}</td></tr>
<tr><td bgcolor="#ffffff" style="padding:32px 28px;border:1px solid #e1e4ea;border-radius:12px">
<h1 style="margin:0 0 12px;font-size:22px;line-height:1.3">${escapeHtml(subject)}</h1>
<p style="margin:0">${escapeHtml(body)}</p>
${action ? button(action, brandColor) : ''}
</td></tr>
<tr><td style="padding:16px 4px 0;font-size:14px;color:#565d6b">${escapeHtml(footer)}</td></tr>
</table>
</body>
</html>
`
  return { subject, text: `${text}\n`, html }
}
