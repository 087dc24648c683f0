import type { VNode } from 'preact'
import type { UserApplication } from '../../../client.ts'
import { Button, type Failure, useAction, usePage } from '../../kit/index.ts'
import { attempt } from '../change.tsx'
import { GuardedButton } from '../guarded-button.tsx'
import { useAccount } from '../state.ts'
import { Section, useTimeFormat } from './section.tsx'

export function ApplicationsSection(): VNode | null {
  const { t } = usePage()
  const { applications, store } = useAccount()
  const when = useTimeFormat()
  const action = useAction()
  // The section stays after the last application has gone, to say so.
  if (applications.length === 0 && !action.busy && !action.success) return null
  const position = applications.map(({ id }) => id).join()

  function end({ id, name }: UserApplication): void {
    if (action.busy) return
    const { work, recheck } = attempt(store, {
      make: (client) =>
        client.endApplication(id).catch((error: Failure) => {
          // It ended by itself while the page was open.
          if (error.code !== 'not_found') throw error
        }),
      isMade: (now) => !now.applications.some((application) => application.id === id),
      done: () => t('account.applications.ended', { name }),
    })
    void action.run(work, recheck)
  }

  return (
    <Section id="applications" outcome={action}>
      <ul class="rows">
        {applications.map((application) => {
          const { id, name, lastUsedAt } = application
          const label = t('account.applications.end_named', { name })
          return (
            <li key={id}>
              <div>
                <strong>{name}</strong>
                {lastUsedAt && <p class="hint">{t('account.last_used', { date: when(lastUsedAt) })}</p>}
              </div>
              <GuardedButton position={position} label={label} busy={action.busy} onClick={() => end(application)}>
                {t('account.applications.end')}
              </GuardedButton>
            </li>
          )
        })}
      </ul>
      {action.slow && <Button onClick={action.cancel}>{t('common.cancel')}</Button>}
    </Section>
  )
}
