import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { Client, DevicePreview } from '../../client.ts'
import { Request } from '../consent/request.tsx'
import { WithAccount } from '../consent/with-account.tsx'
import { Button, Card, type Failure, Field, Form, useAction, usePage } from '../kit/index.ts'

const codeInAddress = (): string => new URLSearchParams(location.search).get('user_code') ?? ''

/** The code stays in the address, so that neither a reload nor a sign-in loses it. */
function keepInAddress(code: string): void {
  const url = new URL(location.href)
  url.searchParams.set('user_code', code)
  history.replaceState(history.state, '', url)
}

/** As the device shows it. Only letters count, so a link cannot put words of its own on the page. */
const tidy = (typed: string): string =>
  typed
    .slice(0, 64)
    .normalize('NFKC')
    .toUpperCase()
    .replace(/[^A-Z]/g, '')
    .replace(/^.{4}(?=.)/, '$&-')

type Outcome = 'allowed' | 'denied'

interface StepsProps {
  account: string
  signIn(query: Record<string, string>): string
  onAnswered(outcome: Outcome): void
}

function Steps({ account, signIn, onAnswered }: StepsProps): VNode {
  const { t, rich, messages } = usePage()
  const action = useAction()
  const [asked, setAsked] = useState<(DevicePreview & { code: string }) | undefined>(undefined)
  const explain = ({ code }: Failure): string | undefined =>
    `oidc.device.refused.${code}` in messages ? t(`oidc.device.refused.${code}`) : undefined

  async function lookUp(client: Client, typed: string): Promise<void> {
    const code = tidy(typed)
    const preview = await client.previewDevice(code)
    keepInAddress(code)
    setAsked({ ...preview, code })
  }

  useEffect(() => {
    if (codeInAddress()) void action.run((client) => lookUp(client, codeInAddress()))
  }, [])

  if (!asked) {
    return (
      <Card heading={t('oidc.device.heading')} lead={t('oidc.device.lead')}>
        <Form
          action={action}
          submit={t('common.continue')}
          explain={explain}
          onSubmit={(value, client) => lookUp(client, value('userCode'))}
        >
          <Field
            kind="text"
            name="userCode"
            label={t('oidc.device.label')}
            defaultValue={tidy(codeInAddress())}
            focus
          />
        </Form>
      </Card>
    )
  }

  async function answer(client: Client, code: string, outcome: Outcome): Promise<void> {
    try {
      await client.answerDevice(code, outcome === 'allowed')
      onAnswered(outcome)
    } catch (error) {
      // The code is gone, so the person needs the field for a new one.
      if ((error as Failure).code === 'not_found') setAsked(undefined)
      throw error
    }
  }

  const { name, scopes, code } = asked
  return (
    <Request
      heading={t('oidc.device.confirm')}
      application={name}
      // A device's session outlives a sign-out, whatever it asked for.
      scopes={[...scopes, 'offline_access']}
      account={account}
      switchAt={signIn({ prompt: 'login' })}
    >
      <p class="notice advice">{rich('oidc.device.warning', { code: <strong class="user-code">{code}</strong> })}</p>
      <Form
        action={action}
        submit={t('oidc.request.allow')}
        explain={explain}
        onSubmit={(_value, client) => answer(client, code, 'allowed')}
        buttons={
          <>
            {action.failure?.code === 'insufficient_assurance' && (
              <a class="button secondary" href={signIn({ prompt: 'login', assurance: 'multi_factor' })}>
                {t('common.signIn')}
              </a>
            )}
            <Button onClick={() => action.run((client) => answer(client, code, 'denied'))}>
              {t('oidc.request.deny')}
            </Button>
          </>
        }
      />
    </Request>
  )
}

/** RFC 8628 §3.3. It always asks, even when the link holds the code. */
export default function Device(): VNode {
  const { t, link } = usePage()
  const [outcome, setOutcome] = useState<Outcome | undefined>(undefined)
  const signIn = (query = {}): string => link('sign-in', { return_to: location.href, ...query })
  if (outcome) {
    const symbol = outcome === 'allowed' ? 'done' : 'notice'
    return (
      <Card heading={t(`oidc.device.${outcome}.heading`)} lead={t(`oidc.device.${outcome}.lead`)} symbol={symbol} />
    )
  }
  return (
    <WithAccount heading={t('oidc.device.heading')} signIn={signIn}>
      {(account) => <Steps account={account} signIn={signIn} onAnswered={setOutcome} />}
    </WithAccount>
  )
}
