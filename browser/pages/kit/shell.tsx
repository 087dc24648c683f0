import type { ComponentType, VNode } from 'preact'
import { useId } from 'preact/hooks'
import { type Page, PageContext, useHydrated, usePage } from './page.ts'

const YEAR = 365 * 86_400

function LanguagePicker(): VNode {
  const { t, locale, languages, path, languageListeners } = usePage()
  const id = useId()
  async function choose(chosen: string): Promise<void> {
    // The pages for signing out and for a refused request are under /oauth.
    for (const under of [path, path.replace(/ui$/, 'oauth')]) {
      // biome-ignore lint/suspicious/noDocumentCookie: The Cookie Store API needs https and a recent browser.
      document.cookie = `keyturn_locale=${chosen}; Path=${under}; Max-Age=${YEAR}; SameSite=Lax`
    }
    await Promise.allSettled([...languageListeners].map((listener) => listener(chosen)))
    // The parameter would overrule the choice.
    const url = new URL(location.href)
    url.searchParams.delete('ui_locales')
    history.replaceState(history.state, '', url)
    location.reload()
  }
  return (
    <footer class="language">
      <label for={id}>{t('common.language')}</label>
      <select
        id={id}
        autocomplete="off"
        disabled={!useHydrated()}
        onChange={(event) => choose(event.currentTarget.value)}
      >
        {Object.entries(languages).map(([tag, name]) => (
          <option key={tag} value={tag} lang={tag} selected={tag === locale}>
            {name}
          </option>
        ))}
      </select>
    </footer>
  )
}

/** The part of a page that the server renders and the browser then hydrates. */
export function Shell({ page, View }: { page: Page; View: ComponentType }): VNode {
  return (
    <PageContext.Provider value={page}>
      <main>
        <View {...page.props} />
      </main>
      <LanguagePicker />
    </PageContext.Provider>
  )
}
