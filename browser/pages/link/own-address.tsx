import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { Client, Link } from '../../client.ts'
import { type Action, client, Form, goTo, remember, usePage } from '../kit/index.ts'

/** The note that keeps a link's token while its owner signs in. In `return_to` it would reach the server's logs. */
export const WAITING_LINK = 'waiting-link'

interface OwnAddressProps {
  token: string
  link: Link
  action: Action
  onDone(): void
  recheck(client: Client): Promise<boolean>
}

/** Confirms an address for an account that has no password to ask for. Its session stands in for one. */
export function OwnAddress({ token, link, action, onDone, recheck }: OwnAddressProps): VNode {
  const { t, link: pageLink } = usePage()
  const [user, setUser] = useState(client.user)
  useEffect(() => client.onChange(setUser), [])

  async function signIn(cancellable: Client): Promise<void> {
    if (user) await cancellable.logout()
    remember(WAITING_LINK, token)
    goTo(pageLink('sign-in', { return_to: location.origin + location.pathname + location.search }))
  }

  if (user?.id === link.subjectId) {
    return (
      <Form
        action={action}
        submit={t('entry.link.verify.submit')}
        onSubmit={(_value, cancellable) => cancellable.confirmOwnEmail(token).then(onDone)}
        recheck={(_value, cancellable) => recheck(cancellable)}
      />
    )
  }
  return (
    <>
      <p class="notice advice">{t(user ? 'entry.link.own.otherAccount' : 'entry.link.own.signInFirst')}</p>
      <Form
        key="sign-in"
        submit={t(user ? 'entry.link.own.switch' : 'common.signIn')}
        onSubmit={(_value, cancellable) => signIn(cancellable)}
      />
    </>
  )
}
