import type { VNode } from 'preact'
import { Button, Form, goTo, usePage } from '../kit/index.ts'
import { Request } from './request.tsx'
import { WithAccount } from './with-account.tsx'

export default function Consent({ id, name, scopes }: { id: string; name: string; scopes: string[] }): VNode {
  const { t, link, returnTo = '' } = usePage()
  const heading = t('oidc.consent.heading')

  function deny(): void {
    const request = new URL(returnTo)
    request.searchParams.set('keyturn_denied', '1')
    goTo(request.href)
  }

  return (
    <WithAccount heading={heading} signIn={() => link('sign-in')}>
      {(account) => (
        <Request
          heading={heading}
          application={name}
          scopes={scopes}
          account={account}
          switchAt={link('sign-in', { prompt: 'login' })}
        >
          <Form
            submit={t('oidc.request.allow')}
            onSubmit={(_value, client) => client.consent(id, scopes.join(' ')).then(() => goTo(returnTo))}
            buttons={<Button onClick={deny}>{t('oidc.request.deny')}</Button>}
          />
          <p class="hint after">{t('oidc.consent.later')}</p>
        </Request>
      )}
    </WithAccount>
  )
}
