import type { VNode } from 'preact'
import { Field, usePage, type Values } from '../../kit/index.ts'
import { type Change, ChangeForm } from '../change.tsx'
import { useAccount } from '../state.ts'
import { Fact } from './fact.tsx'
import { Folded, Section } from './section.tsx'

const NAMES = [
  { field: 'name', label: 'account.profile.name', autocomplete: 'name' },
  { field: 'givenName', label: 'account.profile.given_name', autocomplete: 'given-name' },
  { field: 'familyName', label: 'account.profile.family_name', autocomplete: 'family-name' },
] as const

export function ProfileSection(): VNode {
  const { t } = usePage()
  const { profile } = useAccount()
  const shown = NAMES.filter(({ field }) => profile[field])

  function rename(value: Values): Change {
    // Spelt as the server stores them, so that they can be recognised after a lost answer.
    const names = Object.fromEntries(NAMES.map(({ field }) => [field, value(field).trim().normalize() || null]))
    return {
      make: (client) => client.updateProfile(names),
      isMade: (now) => NAMES.every(({ field }) => now.profile[field] === names[field]),
      done: () => t('account.profile.saved'),
    }
  }

  return (
    <Section id="profile">
      {(shown.length > 0 || profile.username) && (
        <dl class="facts">
          {shown.map(({ field, label }) => (
            <Fact key={field} term={t(label)}>
              <bdi>{profile[field]}</bdi>
            </Fact>
          ))}
          {profile.username && (
            <Fact term={t('account.profile.username')}>
              <bdi>{profile.username}</bdi>
              <p class="hint">{t('account.profile.username_hint')}</p>
            </Fact>
          )}
        </dl>
      )}
      <Folded summary={t(shown.length > 0 ? 'account.profile.edit' : 'account.profile.add')}>
        <ChangeForm id="change-names" submit={t('account.profile.save')} change={rename}>
          {NAMES.map(({ field, label, autocomplete }) => (
            <Field
              key={field}
              kind="text"
              optional
              name={field}
              label={t(label)}
              autocomplete={autocomplete}
              defaultValue={profile[field] ?? ''}
            />
          ))}
        </ChangeForm>
      </Folded>
    </Section>
  )
}
