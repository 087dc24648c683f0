import { textOn } from '../messages/colour.ts'
import { escapeHtml } from '../messages/html.ts'
import type { Settings } from '../platform/settings.ts'
import type { MailContent } from './templates.ts'

export interface Link {
  url: string
  label: string
  /** The label as it stands above the URL in plain text. */
  textLabel: string
  copyHint: string
  validity: string | undefined
  code: { token: string; hint: string } | undefined
}

interface Content extends Omit<MailContent, 'action'> {
  locale: string
  link: Link | undefined
}

type Brand = Pick<Settings, 'productName' | 'brandColor' | 'logoUrl'>

const FONT = "font-family:system-ui,-apple-system,'Segoe UI',Roboto,Helvetica,Arial,sans-serif"

function button({ label, url, copyHint }: Link, colour: string): string {
  return `<table role="presentation" cellpadding="0" cellspacing="0" style="margin:28px 0"><tr><td bgcolor="${colour}" style="border-radius:8px">
<a href="${escapeHtml(url)}" style="display:inline-block;padding:12px 22px;color:${textOn(colour)};font-weight:600;text-decoration:none">${escapeHtml(label)}</a>
</td></tr></table>
<p style="margin:0;font-size:13px;color:#565d6b">${escapeHtml(copyHint)}<br><span dir="ltr" style="word-break:break-all">${escapeHtml(url)}</span></p>`
}

function codeToPaste({ token, hint }: NonNullable<Link['code']>): string {
  return `<p style="margin:16px 0 0;font-size:13px;color:#565d6b">${escapeHtml(hint)}</p>
<p dir="ltr" style="margin:6px 0 0;padding:8px 10px;background:#f4f5f7;border-radius:6px;font:13px ui-monospace,Menlo,Consolas,monospace;word-break:break-all;user-select:all">${escapeHtml(token)}</p>`
}

/** Tables and inline styles, since mail programs drop style sheets and some ignore the width of anything else. */
export function layOut(content: Content, brand: Brand): { subject: string; text: string; html: string } {
  const { locale, body, link, footer } = content
  // A reworded subject may hold a line break, which a header cannot.
  const subject = content.subject.replace(/[\r\n]+/g, ' ')
  const { productName, brandColor, logoUrl } = brand
  const text = [
    body,
    link?.validity,
    link && `${link.textLabel}\n${link.url}`,
    link?.code && `${link.code.hint}\n${link.code.token}`,
    footer,
    productName,
  ]
    .filter(Boolean)
    .join('\n\n')
  // The name stays beside the logo, because many readers block images.
  const logo = logoUrl
    ? `<img src="${escapeHtml(logoUrl)}" alt="" height="28" style="margin-right:10px;vertical-align:middle">`
    : ''
  const html = `<!doctype html>
<html lang="${locale}" dir="auto">
<head><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>${escapeHtml(subject)}</title></head>
<body style="margin:0;padding:32px 12px;background:#f4f5f7">
<table role="presentation" align="center" width="100%" cellpadding="0" cellspacing="0" style="max-width:520px;color:#171a21;${FONT};font-size:16px;line-height:1.55">
<tr><td style="padding:0 4px 16px;font-size:18px;font-weight:700">${logo}${escapeHtml(productName)}</td></tr>
<tr><td bgcolor="#ffffff" style="padding:32px 28px;border:1px solid #e1e4ea;border-radius:12px">
<h1 style="margin:0 0 12px;font-size:22px;line-height:1.3;overflow-wrap:anywhere">${escapeHtml(subject)}</h1>
<p style="margin:0;white-space:pre-line">${escapeHtml(body)}</p>
${link?.validity ? `<p style="margin:12px 0 0">${escapeHtml(link.validity)}</p>` : ''}
${link ? button(link, brandColor) : ''}
${link?.code ? codeToPaste(link.code) : ''}
</td></tr>
<tr><td style="padding:16px 4px 0;font-size:14px;color:#565d6b">${escapeHtml(footer)}</td></tr>
</table>
</body>
</html>
`
  return { subject, text: `${text}\n`, html }
}
