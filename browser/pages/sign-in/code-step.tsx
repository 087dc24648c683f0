import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { Button, Card, Field, Form, useAction, usePage } from '../kit/index.ts'
import type { StepProps } from './step.ts'

const kindOf = (code: string) => ({ byRecoveryCode: code.replace(/[\s-]/g, '').length > 8 })

/** The step after the password. Its two forms differ in their words and keyboard, but either takes either code. */
export function CodeStep({ challenge, attempt, onSignedIn, recheck, onBack }: StepProps): VNode {
  const { t } = usePage()
  const action = useAction()
  const [recovery, setRecovery] = useState(false)
  const step = recovery ? 'recovery' : 'code'

  const leave = (next: () => void) => () => {
    action.cancel()
    next()
  }

  return (
    <Card key={step} heading={t(`entry.signIn.${step}.heading`)} lead={t(`entry.signIn.${step}.lead`)} symbol="key">
      <Form
        action={action}
        submit={t('entry.signIn.verify')}
        onSubmit={async (value, client) =>
          (await attempt(client.secondFactor(challenge, value('code')))) && onSignedIn(kindOf(value('code')))
        }
        recheck={(value, client) => recheck(client, kindOf(value('code')))}
      >
        <Field
          kind={recovery ? 'code' : 'app-code'}
          autocomplete={recovery ? 'off' : undefined}
          label={t(`entry.signIn.${step}.label`)}
          hint={recovery ? t('entry.signIn.recovery.none') : undefined}
          focus
        />
      </Form>
      <p class="other ways">
        <Button look="link" onClick={leave(() => setRecovery(!recovery))}>
          {t(`entry.signIn.${step}.other`)}
        </Button>
        <Button look="link" onClick={leave(onBack)}>
          {t('common.backToSignIn')}
        </Button>
      </p>
    </Card>
  )
}
