import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { Client } from '../../client.ts'
import { Button, Card, type Failure, Field, Form, useAction, usePage } from '../kit/index.ts'
import { isSignedInAs } from './session.ts'

interface CodeStepProps {
  email: string
  challenge: string
  onSignedIn(options: { byRecoveryCode: boolean }): Promise<void>
  onBack(failure?: Failure): void
}

/** The step after the password. Its two forms differ in their words and keyboard, but either takes either code. */
export function CodeStep({ email, challenge, onSignedIn, onBack }: CodeStepProps): VNode {
  const { t } = usePage()
  const action = useAction()
  const [recovery, setRecovery] = useState(false)
  const step = recovery ? 'recovery' : 'code'
  const finish = (code: string) => onSignedIn({ byRecoveryCode: code.replace(/[\s-]/g, '').length > 8 })

  async function verify(code: string, client: Client): Promise<void> {
    try {
      await client.secondFactor(challenge, code)
    } catch (error) {
      if ((error as Failure).code === 'invalid_challenge') onBack(error as Failure)
      throw error
    }
    await finish(code)
  }

  async function recheck(code: string, client: Client): Promise<boolean> {
    const signedIn = await isSignedInAs(client, email)
    if (signedIn) await finish(code)
    return signedIn
  }

  const leave = (next: () => void) => () => {
    action.cancel()
    next()
  }

  return (
    <Card key={step} heading={t(`entry.signIn.${step}.heading`)} lead={t(`entry.signIn.${step}.lead`)} symbol="key">
      <Form
        action={action}
        submit={t('entry.signIn.verify')}
        onSubmit={(value, client) => verify(value('code'), client)}
        recheck={(value, client) => recheck(value('code'), client)}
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
