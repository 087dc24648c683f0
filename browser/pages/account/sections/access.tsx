import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { usePage } from '../../kit/index.ts'
import { useAccount } from '../state.ts'
import { Fact } from './fact.tsx'
import { Section } from './section.tsx'

/** A longer list gets a search field and scrolls, so that the rest of the page stays within reach. */
const FEW = 12

function Names({ names, term, search }: { names: string[]; term: string; search: string }): VNode | null {
  const { t } = usePage()
  const [query, setQuery] = useState('')
  if (names.length === 0) return null
  const many = names.length > FEW
  const wanted = many ? query.trim().toLowerCase() : ''
  const found = names.filter((name) => name.toLowerCase().includes(wanted))
  return (
    <Fact term={term}>
      {many && (
        <>
          <div class="control">
            <input
              type="search"
              aria-label={search}
              placeholder={search}
              value={query}
              onInput={(event) => setQuery(event.currentTarget.value)}
            />
          </div>
          <p class="hint" aria-live="polite">
            {t('account.access.count', { found: found.length, total: names.length })}
          </p>
        </>
      )}
      <ul class={many ? 'names many' : 'names'} aria-label={term} tabIndex={many ? 0 : undefined}>
        {found.map((name) => (
          <li key={name} dir="auto">
            {name}
          </li>
        ))}
      </ul>
    </Fact>
  )
}

/** What operators have given the account. Most accounts have none of it, and no such section. */
export function AccessSection(): VNode | null {
  const { t } = usePage()
  const { roles, groups, attributes } = useAccount().profile
  const entries = Object.entries(attributes)
  if (roles.length + groups.length + entries.length === 0) return null
  return (
    <Section id="access">
      <dl class="facts">
        <Names names={roles} term={t('account.access.roles')} search={t('account.access.find_role')} />
        <Names names={groups} term={t('account.access.groups')} search={t('account.access.find_group')} />
        {entries.length > 0 && (
          <Fact term={t('account.access.attributes')}>
            <dl class="attributes">
              {entries.map(([key, value]) => (
                <Fact key={key} term={key}>
                  <bdi>{typeof value === 'string' ? value : JSON.stringify(value)}</bdi>
                </Fact>
              ))}
            </dl>
          </Fact>
        )}
      </dl>
    </Section>
  )
}
