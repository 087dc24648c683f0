import type { Messages } from '../messages/messages.ts'
import type { Settings } from '../platform/settings.ts'
import { type Link, layOut } from './layout.ts'
import type { Envelope } from './outbox-store.ts'
import { linkBase, type MailContent, TEMPLATES } from './templates.ts'

const UNITS = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
  ['second', 1],
] as const

function formatDuration(seconds: number, locale: string): string {
  const [unit, size] = UNITS.find((candidate) => seconds % candidate[1] === 0) ?? UNITS[3]
  return new Intl.NumberFormat([locale, 'en'], { style: 'unit', unit, unitDisplay: 'long' }).format(seconds / size)
}

/** Writes a mail in its recipient's language. */
export async function compose(
  envelope: Envelope,
  settings: Settings,
  messages: Messages,
): Promise<ReturnType<typeof layOut>> {
  const { kind, token, returnTo, params } = envelope
  const locale = messages.match(envelope.locale) ?? settings.defaultLocale
  const t = await messages.translator(locale)

  function linkFor({ label, page, lifetime, returns }: NonNullable<MailContent['action']>): Link {
    const query = returns && returnTo ? `?${new URLSearchParams({ return_to: returnTo })}` : ''
    // The token goes in the fragment, which browsers send to no server and put in no Referer. Some mail gateways strip
    // the fragment, so the token is also given as a code.
    const code = lifetime && token ? { token, hint: t('mail.link.code') } : undefined
    return {
      url: `${linkBase(settings)}/${page}${query}${code ? `#token=${code.token}` : ''}`,
      label,
      textLabel: t('mail.link.label', { label }),
      copyHint: t('mail.link.copy'),
      validity: lifetime ? t('mail.link.valid_for', { duration: formatDuration(lifetime, locale) }) : undefined,
      code,
    }
  }

  const { action, ...words }: MailContent = TEMPLATES[kind]({ ...params, t, product: settings.productName, settings })
  return layOut({ ...words, locale, link: action && linkFor(action) }, settings)
}
