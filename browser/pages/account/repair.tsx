import type { VNode } from 'preact'
import { Card, goTo, useAction, usePage } from '../kit/index.ts'
import { Authenticator } from './sections/authenticator.tsx'
import { useAccount } from './state.ts'

/**
 * Where sign-in sends someone who has used their last recovery code. That sign-in is the only proof of a second factor
 * that they may have left, and it counts for just five minutes.
 */
export function Repair(): VNode {
  const { t, link, returnTo } = usePage()
  const { totp, recoveryCodesLeft } = useAccount().factors
  const outcome = useAction()
  const next = returnTo ?? link('account')
  const spent = totp && !recoveryCodesLeft
  return (
    <div class="repair">
      <Card heading={t('account.repair.heading')} lead={spent && t('account.repair.lead')} symbol="key">
        <Authenticator repair outcome={outcome} onSaved={() => goTo(next)} />
        {(spent || !totp) && (
          <p class="other">
            <a href={next}>{t('account.repair.later')}</a>
          </p>
        )}
      </Card>
    </div>
  )
}
