import { checkLocale, MAX_NAME } from '../../identity/profile-rules.ts'
import type { Profile } from '../keyturn/export-format.ts'
import type { Note } from './rows.ts'

/** A tag that begins with a language's code. `English` has the form of a tag too, but is none. */
function isLocale(text: string): boolean {
  try {
    return /^[a-z]{2,3}(-|$)/.test(checkLocale(text))
  } catch {
    return false
  }
}

/**
 * Completes the profile that another system gave: a missing full name is made from its parts. A locale that cannot be
 * read is left out with a note, since the person's browser says which language they want.
 */
export function foreignProfile(profile: Profile, notes: Note[]): Profile {
  const { givenName, familyName, locale } = profile
  const joined = givenName && familyName ? `${givenName} ${familyName}` : (givenName ?? familyName)
  if (joined && joined.length <= MAX_NAME) profile.name ??= joined
  if (!locale || isLocale(locale)) return profile
  notes.push({ code: 'locale', detail: 'The locale does not move: it is not a language tag such as de or pt-BR.' })
  return { ...profile, locale: undefined }
}
