import type { ComponentChildren, VNode } from 'preact'
import { type Action, Button, Card, usePage } from '../../kit/index.ts'

interface StepCardProps {
  /** Its messages are `entry.signIn.<words>.heading` and `lead`. */
  words: string
  symbol?: 'key' | 'mail'
  /** Cancelled when the person goes back. */
  action: Action
  onBack(): void
  children: ComponentChildren
}

export function StepCard({ words, symbol = 'key', action, onBack, children }: StepCardProps): VNode {
  const { t } = usePage()
  function back(): void {
    action.cancel()
    onBack()
  }
  return (
    <Card heading={t(`entry.signIn.${words}.heading`)} lead={t(`entry.signIn.${words}.lead`)} symbol={symbol}>
      {children}
      <p class="other">
        <Button look="link" onClick={back}>
          {t('common.backToSignIn')}
        </Button>
      </p>
    </Card>
  )
}
