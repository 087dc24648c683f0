import type { IntlMessageFormat } from 'intl-messageformat'
import { decorator, type With } from '../platform/decorator.ts'
import { SettingsError } from '../platform/settings.ts'
import { BUILT_IN_LOCALES, type Catalogue, readBuiltIn } from './built-in.ts'
import { closest, matchLocale } from './locale-matching.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    messages: Messages
  }
}

const NEEDS = ['settings'] as const

export type Translate = (id: string, params?: Record<string, string | number | boolean | Date>) => string

export interface Messages {
  /** The languages on offer, with those that the operator added. */
  locales: string[]
  /** The best locale for a language tag or an Accept-Language list, or undefined if none fits. */
  match(preferences: string | null | undefined): string | undefined
  /** The messages of some areas, as the operator worded them. English fills the gaps. */
  catalogue(locale: string, areas: string[]): Catalogue
  translator(locale: string): Promise<Translate>
}

/** Unless MESSAGES_DIR is set, neither a catalogue nor the ICU library loads before the first mail or page. */
export async function createMessages({ settings }: Pick<With<typeof NEEDS>, 'settings'>): Promise<Messages> {
  const { messagesDir, defaultLocale } = settings
  const operators = messagesDir
    ? (await import('./operator-files.ts')).readOperatorFiles(messagesDir, readBuiltIn('en'))
    : new Map<string, Catalogue>()
  const locales = [...new Set([...BUILT_IN_LOCALES, ...operators.keys()])]
  if (!locales.includes(defaultLocale)) {
    throw new SettingsError([`DEFAULT_LOCALE must be one of ${locales.join(', ')}, or have a file in MESSAGES_DIR.`])
  }

  const match: Messages['match'] = (preferences) => (preferences ? matchLocale(preferences, locales) : undefined)
  const offered = (locale: string): string => (locales.includes(locale) ? locale : (match(locale) ?? defaultLocale))
  const merged = new Map<string, Catalogue>()
  const compiled = new Map<string, IntlMessageFormat>()

  /** A regional variant, such as de-AT, takes what it lacks from its language before English. */
  function messagesOf(locale: string): Catalogue {
    let messages = merged.get(locale)
    if (!messages) {
      const tag = new Intl.Locale(locale)
      const parents = locales.filter((other) => BUILT_IN_LOCALES.includes(other) || other === tag.language)
      const chain = new Set(['en', closest(tag, BUILT_IN_LOCALES) ?? 'en', closest(tag, parents) ?? 'en', locale])
      const layers = [...chain].flatMap((layer) => [
        BUILT_IN_LOCALES.includes(layer) ? readBuiltIn(layer) : undefined,
        operators.get(layer),
      ])
      messages = Object.assign({}, ...layers) as Catalogue
      merged.set(locale, messages)
    }
    return messages
  }

  return {
    locales,
    match,

    catalogue(locale, areas) {
      const entries = Object.entries(messagesOf(offered(locale)))
      return Object.fromEntries(entries.filter(([id]) => areas.some((area) => id.startsWith(`${area}.`))))
    },

    async translator(wanted) {
      const { compile } = await import('./icu.ts')
      const locale = offered(wanted)
      const messages = messagesOf(locale)
      return (id, params) => {
        const message = messages[id]
        if (message === undefined) throw new Error(`There is no message with the id ${id}.`)
        const key = `${locale} ${id}`
        const format = compiled.get(key) ?? compile(message, locale)
        compiled.set(key, format)
        return String(format.format(params))
      }
    },
  }
}

export default decorator('messages', NEEDS, createMessages)
