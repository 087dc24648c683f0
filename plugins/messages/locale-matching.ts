/** No browser sends more than this. What follows is ignored, so that a long header costs no more than a short one. */
const MAX_LENGTH = 256
const PREFERENCE = /^([\w-]+)(?:\s*;\s*q\s*=\s*(0(?:\.\d*)?|1(?:\.0*)?))?$/i

/** Cuts an Accept-Language list to the entries that matching reads. */
export function shorten(preferences: string): string {
  if (preferences.length <= MAX_LENGTH) return preferences
  return preferences.slice(0, Math.max(preferences.lastIndexOf(',', MAX_LENGTH), 0))
}

/** Best first. `*` states no preference, so it is left out, as is anything that is not a language tag. */
function parse(preferences: string): { tag: Intl.Locale; weight: number }[] {
  const entries = shorten(preferences)
    .split(',')
    .flatMap((entry) => {
      const [, tag = '', weight = '1'] = PREFERENCE.exec(entry.trim()) ?? []
      try {
        return [{ tag: new Intl.Locale(tag.replaceAll('_', '-')), weight: Number(weight) }]
      } catch {
        return []
      }
    })
  return entries.sort((one, other) => other.weight - one.weight)
}

const sameLanguage = (tag: Intl.Locale, locales: string[]): string[] =>
  locales.filter((locale) => locale.split('-')[0] === tag.baseName.split('-')[0])

/** The locale with the tag's language and script: for the same region, else for no region, else for any. */
export function closest(tag: Intl.Locale, locales: string[]): string | undefined {
  if (locales.includes(tag.baseName)) return tag.baseName
  const { script, region } = tag.maximize()
  const readable = sameLanguage(tag, locales)
    .map((locale) => new Intl.Locale(locale))
    .filter((locale) => locale.maximize().script === script)
  const best =
    readable.find((locale) => locale.region === region) ?? readable.find((locale) => !locale.region) ?? readable[0]
  return best?.baseName
}

/** Chooses among `locales` by a language tag or an Accept-Language list. */
export function matchLocale(preferences: string, locales: string[]): string | undefined {
  const entries = parse(preferences)
  const wanted = entries.filter(({ weight }) => weight > 0).map(({ tag }) => tag)
  const offered = locales.filter((locale) => !entries.some(({ tag, weight }) => !weight && tag.baseName === locale))
  for (const tag of wanted) {
    const locale = closest(tag, offered)
    if (locale) return locale
  }
  // Another script, such as Simplified Chinese for a reader of Traditional, is the last resort.
  return wanted.flatMap((tag) => sameLanguage(tag, offered))[0]
}
