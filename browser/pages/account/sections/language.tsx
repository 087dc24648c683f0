import type { VNode } from 'preact'
import { useEffect } from 'preact/hooks'
import { client, goTo, useAction, useLanguageChoice, usePage } from '../../kit/index.ts'
import { type Change, ChangeForm } from '../change.tsx'
import { useAccount } from '../state.ts'
import { report, Section } from './section.tsx'

/** Saves what the page's language picker chooses, and follows the saved language in a browser that has chosen none. */
export function useSavedLanguage(saved: string | null): void {
  const { locale, languages, carried } = usePage()
  useLanguageChoice((chosen) => client.updateProfile({ locale: chosen }))
  // Only on arrival, or the page would reload under the user.
  useEffect(() => {
    const chosenHere = carried.ui_locales || document.cookie.includes('keyturn_locale=')
    if (chosenHere || !saved || saved === locale || !(saved in languages)) return
    const url = new URL(location.href)
    url.searchParams.set('ui_locales', saved)
    goTo(url.href)
  }, [])
}

/** Shown only while mail goes out in another language than the page's, as it does after a choice made when signed out. */
export function LanguageSection(): VNode | null {
  const { t, locale, languages } = usePage()
  const { locale: saved, email } = useAccount().profile
  const outcome = useAction()
  const differs = email !== null && saved !== null && saved !== locale && saved in languages
  if (!differs && !outcome.success && !outcome.busy) return null

  const change = (): Change => ({
    make: (client) => client.updateProfile({ locale }),
    isMade: (now) => now.profile.locale === locale,
    done: () => void report(outcome, t('account.language.saved')),
  })
  return (
    <Section id="language" outcome={outcome}>
      {saved && (
        <p class="value">
          <strong lang={saved}>{languages[saved]}</strong>
        </p>
      )}
      {differs && (
        <ChangeForm
          id="mail-language"
          look="secondary"
          submit={t('account.language.save', { language: languages[locale] })}
          change={change}
        />
      )}
    </Section>
  )
}
