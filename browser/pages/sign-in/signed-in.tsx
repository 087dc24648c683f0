import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import { Card, Form, usePage } from '../kit/index.ts'
import { cameStraightBack } from './bounce.ts'
import { currentUser } from './session.ts'

interface SignedInProps {
  email: string
  /** The person came from a mailed link that belongs to another account. */
  otherAccount: boolean
  /** `returnTo` is an application's request, which works from any site. */
  forApplication: boolean
  onContinue(): void
}

/** Signing out needs no callback: the page follows the client's `onChange`. */
export function SignedIn({ email, otherAccount, forApplication, onContinue }: SignedInProps): VNode {
  const { t, rich, returnTo } = usePage()
  // Decided once, or pressing Continue would itself bring up the warning.
  const [bounced] = useState(() => returnTo && cameStraightBack(returnTo))
  const lead = rich(otherAccount ? 'entry.signIn.otherAccount' : 'entry.signIn.continueAs', {
    email: <strong>{email}</strong>,
  })
  const proceed = (
    <Form
      key="continue"
      submit={t(otherAccount ? 'entry.signIn.stay' : 'common.continue')}
      look={otherAccount ? 'secondary' : 'primary'}
      // The session may have ended since the page loaded.
      onSubmit={(_value, client) => client.profile().then(() => onContinue())}
    />
  )
  const signOut = (
    <Form
      key="switch"
      submit={t('entry.signIn.switch')}
      look={otherAccount ? 'primary' : 'secondary'}
      onSubmit={(_value, client) => client.logout()}
      recheck={async (_value, client) => !(await currentUser(client))}
    />
  )
  return (
    <Card
      heading={t(otherAccount ? 'entry.signIn.otherAccountHeading' : 'entry.signIn.signedIn')}
      lead={lead}
      symbol={otherAccount ? 'notice' : 'done'}
    >
      {returnTo && bounced && (
        <p class="notice advice">
          {forApplication ? t('error.cookie_blocked') : t('entry.signIn.bounced', { app: new URL(returnTo).host })}
        </p>
      )}
      {otherAccount ? [signOut, proceed] : [proceed, signOut]}
    </Card>
  )
}
