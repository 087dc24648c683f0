import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { Client } from '../../client.ts'
import { Card, client, Form, goTo, useAction, usePage } from '../kit/index.ts'
import { currentUser } from '../sign-in/session.ts'

interface LogoutProps {
  /** False if the person must be asked first. */
  done: boolean
  /** An address that is registered for the application. */
  next?: string
  applicationName?: string
}

export default function Logout({ done, next, applicationName }: LogoutProps): VNode {
  const { t, rich, link, productName } = usePage()
  const action = useAction()
  const [signedOut, setSignedOut] = useState(done)

  function finish(): true {
    setSignedOut(true)
    if (next) goTo(next)
    return true
  }

  const signOut = (cancellable: Client): Promise<unknown> => cancellable.logout().then(finish)

  useEffect(() => {
    // With no session there is nothing to ask. If that cannot be learnt, the question stands.
    if (!done)
      client.restore().then(
        (user) => !user && action.run(signOut),
        () => {},
      )
  }, [])

  if (signedOut) {
    return (
      <Card heading={t('oidc.logout.done')} lead={t('oidc.logout.doneLead')} symbol="done">
        <a class="button secondary" href={link('sign-in')}>
          {t('common.signIn')}
        </a>
      </Card>
    )
  }
  return (
    <Card heading={t('oidc.logout.heading')} lead={t('oidc.logout.lead', { productName })}>
      <Form
        action={action}
        submit={t('oidc.logout.submit')}
        onSubmit={(_value, cancellable) => signOut(cancellable)}
        recheck={async (_value, cancellable) => !(await currentUser(cancellable)) && finish()}
        buttons={
          <a class="button secondary" href={link('account')}>
            {t('oidc.logout.stay')}
          </a>
        }
      />
      {applicationName && (
        <p class="other">{rich('oidc.logout.from', { application: <strong>{applicationName}</strong> })}</p>
      )}
    </Card>
  )
}
