import type { VNode } from 'preact'
import type { Client, Link } from '../../client.ts'
import { Card, type Failure, Field, Form, Username, useAction, usePage } from '../kit/index.ts'
import { Dead } from './endings.tsx'
import { OwnAddress } from './own-address.tsx'
import { needsSession, ownerOf, PURPOSES } from './purposes.ts'

/** Asks for the password, and spends the link with it. An account that has none signs in instead. */
export function LinkForm({ token, link, onDone }: { token: string; link: Link; onDone(): void }): VNode {
  const { t, rich } = usePage()
  const action = useAction()
  const { purpose, needsNewPassword, hasPasskeys } = link
  const { words, spend } = PURPOSES[purpose]

  async function wasSpent(client: Client): Promise<boolean> {
    try {
      await client.link(token)
      return false
    } catch (error) {
      const { code, reason } = error as Failure
      if (code !== 'invalid_link') throw error
      if (reason !== 'used') return false
    }
    // The change may have ended this browser's session or changed its address, which other tabs should learn.
    client.refresh().catch(() => {})
    onDone()
    return true
  }

  if (action.failure?.code === 'invalid_link') return <Dead purpose={purpose} used={action.failure.reason === 'used'} />
  const named = { email: <strong>{ownerOf(link)}</strong> }
  if (needsSession(link)) {
    return (
      <Card heading={t(`${words}.heading`)} lead={rich('entry.link.own.lead', named)}>
        <OwnAddress token={token} link={link} action={action} onDone={onDone} recheck={wasSpent} />
      </Card>
    )
  }
  const lead = purpose === 'email_verification' && needsNewPassword ? `${words}.chooseLead` : `${words}.lead`
  return (
    <Card heading={t(`${words}.heading`)} lead={rich(lead, named)}>
      {purpose === 'password_reset' && hasPasskeys && <p class="notice advice">{t('entry.link.suspendsPasskeys')}</p>}
      <Form
        action={action}
        submit={t(`${words}.submit`)}
        onSubmit={(value, client) => spend(client, token, value('password'), link).then(onDone)}
        recheck={(_value, client) => wasSpent(client)}
        explain={({ code }) => (code === 'invalid_credentials' ? t('entry.link.wrongPassword') : undefined)}
      >
        <Username email={ownerOf(link)} />
        {needsNewPassword ? (
          <Field kind="new-password" label={t('common.newPassword')} />
        ) : (
          <Field kind="password" label={t('common.password')} />
        )}
      </Form>
    </Card>
  )
}
