import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { Session } from '../../../client.ts'
import { Button, type Failure, useAction, usePage } from '../../kit/index.ts'
import { attempt, type Change } from '../change.tsx'
import { GuardedButton } from '../guarded-button.tsx'
import { useAccount } from '../state.ts'
import { Section, useTimeFormat } from './section.tsx'

export function DevicesSection(): VNode {
  const { t } = usePage()
  const { sessions, store } = useAccount()
  const when = useTimeFormat()
  // All the buttons share one action, so that no second device can be ended while the first is on its way.
  const action = useAction()
  const [pressed, setPressed] = useState('')
  const listed = sessions.toSorted((one, other) => Number(other.current) - Number(one.current))
  const position = listed.map(({ id }) => id).join()

  function run(button: string, change: Change): void {
    if (action.busy) return
    const { work, recheck } = attempt(store, change)
    setPressed(button)
    void action.run(work, recheck)
  }

  const end = ({ id }: Session): void =>
    run(id, {
      make: (client) =>
        client.endSession(id).catch((error: Failure) => {
          // It ended by itself while the page was open.
          if (error.code !== 'not_found') throw error
        }),
      isMade: (now) => !now.sessions.some((session) => session.id === id),
      done: () => t('account.devices.ended'),
    })

  const endOthers = (): void =>
    run('others', {
      make: (client) => client.endOtherSessions(),
      isMade: (now) => now.sessions.every(({ current }) => current),
      done: () => t('account.devices.others_ended'),
    })

  return (
    <Section id="sessions" messages="devices" outcome={action}>
      <ul class="rows">
        {listed.map((session) => {
          const { id, device, current, address, userAgent } = session
          const date = when(session.lastUsedAt)
          return (
            <li key={id}>
              <div>
                <strong title={userAgent ?? undefined}>{device}</strong>{' '}
                {current && <span class="badge">{t('account.devices.current')}</span>}
                {address && <p class="hint">{address}</p>}
                <p class="hint">{t('account.last_used', { date })}</p>
              </div>
              {!current && (
                <GuardedButton
                  position={position}
                  label={t('account.devices.end_named', { device, date })}
                  busy={action.busy && pressed === id}
                  onClick={() => end(session)}
                >
                  {t('account.devices.end')}
                </GuardedButton>
              )}
            </li>
          )
        })}
      </ul>
      <div class="actions">
        {listed.length > 1 && (
          <GuardedButton position={position} busy={action.busy && pressed === 'others'} onClick={endOthers}>
            {t('account.devices.end_others')}
          </GuardedButton>
        )}
        {action.slow && <Button onClick={action.cancel}>{t('common.cancel')}</Button>}
      </div>
    </Section>
  )
}
