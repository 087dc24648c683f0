import type { VNode } from 'preact'
import { useEffect, useRef, useState } from 'preact/hooks'
import type { Client, User } from '../../client.ts'
import {
  Card,
  client,
  type Failure,
  Field,
  Form,
  goTo,
  passkeysWork,
  useAction,
  useHydrated,
  usePage,
  type Values,
} from '../kit/index.ts'
import { noteDeparture } from './bounce.ts'
import { CodeStep } from './code-step.tsx'
import { PasskeyWay } from './passkey.tsx'
import { isSignedInAs } from './session.ts'
import { SignedIn } from './signed-in.tsx'

/** Whose mailed link led here: an address, '' if that is unknown, or null if no link did. */
const linkOwner = (): string | null => new URLSearchParams(location.hash.slice(1)).get('email')

export default function SignIn(): VNode {
  const { t, rich, link, returnTo, productName, registrationEnabled } = usePage()
  const hydrated = useHydrated()
  const action = useAction()
  const [email, setEmail] = useState('')
  const [challenge, setChallenge] = useState<string | undefined>(undefined)
  /** The address of a session that this page did not start. */
  const [present, setPresent] = useState<string | undefined>(undefined)
  const leaving = useRef(false)

  async function finish({ byRecoveryCode = false } = {}): Promise<void> {
    leaving.current = true
    // The sign-in counts as proof for only five minutes, and with no code left nothing could be repaired after that.
    const factors = byRecoveryCode ? await client.factors().catch(() => undefined) : undefined
    if (byRecoveryCode && !factors?.recoveryCodesLeft) return goTo(link('account', { repair: '1' }))
    if (returnTo) noteDeparture(returnTo)
    goTo(returnTo ?? link('account'))
  }

  async function follow(user: User | null): Promise<void> {
    if (!user) return setPresent(undefined)
    const { displayEmail } = await client.profile().catch(() => ({ displayEmail: user.email }))
    if (leaving.current || client.user?.id !== user.id) return
    // An app that cannot see the session would send the user straight back, so going there unasked could loop.
    if (!returnTo && (linkOwner() ?? displayEmail) === displayEmail) return finish()
    setChallenge(undefined)
    setPresent(displayEmail)
  }

  useEffect(() => {
    setEmail(linkOwner() ?? '')
    // Whatever stops this will stop a sign-in too, and is explained then.
    client.restore().catch(() => {})
    return client.onChange(follow)
  }, [])

  async function signIn(value: Values, cancellable: Client): Promise<void> {
    try {
      await cancellable.login(value('email'), value('password'))
    } catch (error) {
      const next = (error as Failure).challenge
      if (!next) throw error
      setEmail(value('email'))
      return setChallenge(next)
    }
    await finish()
  }

  async function recheck(value: Values, cancellable: Client): Promise<boolean> {
    const signedIn = await isSignedInAs(cancellable, value('email'))
    if (signedIn) await finish()
    return signedIn
  }

  if (present) {
    return <SignedIn email={present} otherAccount={(linkOwner() || present) !== present} onContinue={finish} />
  }
  if (challenge) {
    const back = (failure?: Failure): void => {
      setChallenge(undefined)
      action.show(failure)
    }
    return <CodeStep email={email} challenge={challenge} onSignedIn={finish} onBack={back} />
  }
  return (
    <Card heading={t('common.signIn')} lead={t('entry.signIn.lead', { productName })}>
      <Form id="sign-in" action={action} submit={t('common.signIn')} onSubmit={signIn} recheck={recheck}>
        <Field kind="email" label={t('common.email')} autocomplete="username webauthn" defaultValue={email} />
        <Field kind="password" label={t('common.password')} focus={Boolean(email)} />
        <p class="aside">
          <a href={link('forgot')}>{t('entry.signIn.forgot')}</a>
        </p>
      </Form>
      {hydrated && passkeysWork() && <PasskeyWay onSignedIn={finish} />}
      {registrationEnabled && (
        <p class="other">
          {rich('entry.signIn.newHere', { signUp: <a href={link('sign-up')}>{t('entry.signIn.signUp')}</a> })}
        </p>
      )}
    </Card>
  )
}
