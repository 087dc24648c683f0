import type { VNode } from 'preact'
import type { Client } from '../../../client.ts'
import { Field, Form, isUncertain, Username, useAction, usePage } from '../../kit/index.ts'
import type { StepProps } from '../step.ts'
import { StepCard } from './step-card.tsx'

export function NewPassword({ name, challenge, attempt, onSignedIn, recheck, onBack }: StepProps): VNode {
  const { t } = usePage()
  const action = useAction()
  return (
    <StepCard words="newPassword" action={action} onBack={onBack}>
      <Form
        action={action}
        submit={t('entry.signIn.newPassword.submit')}
        onSubmit={async (value, client) =>
          (await attempt(client.newPassword(challenge, value('password')), 'new_password')) && onSignedIn()
        }
        recheck={(_value, client) => recheck(client)}
      >
        {name && <Username email={name} />}
        <Field kind="new-password" label={t('common.newPassword')} focus />
      </Form>
    </StepCard>
  )
}

export function UsePasskey({ challenge, attempt, onSignedIn, recheck, onBack }: StepProps): VNode {
  const { t } = usePage()
  const action = useAction()
  return (
    <StepCard words="usePasskey" action={action} onBack={onBack}>
      <Form
        action={action}
        submit={t('entry.signIn.passkey')}
        onSubmit={async (_value, client) =>
          (await attempt(client.loginWithPasskey({ challenge }), 'passkey')) && onSignedIn()
        }
        recheck={(_value, client) => recheck(client)}
      />
      <p class="hint after">{t('entry.signIn.usePasskey.lost')}</p>
    </StepCard>
  )
}

export function VerifyAddress({ challenge, attempt, onBack }: StepProps): VNode {
  const { t, returnTo } = usePage()
  const action = useAction()

  async function send(client: Client): Promise<string> {
    const asking = client.requestSetUpVerification(challenge, { returnTo })
    await attempt(asking)
    return t(`entry.signIn.address.${(await asking).sent ? 'sent' : 'enough'}`)
  }

  return (
    <StepCard words="address" symbol="mail" action={action} onBack={onBack}>
      <Form
        action={action}
        submit={t('entry.signIn.address.submit')}
        onSubmit={(_value, client) => send(client)}
        explain={(failure) => (isUncertain(failure) ? t('entry.mail.unconfirmed') : undefined)}
      />
    </StepCard>
  )
}
