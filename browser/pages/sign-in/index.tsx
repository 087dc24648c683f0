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
import { firstReturn, noteDeparture } from './bounce.ts'
import { CodeStep } from './code-step.tsx'
import { OnDemand } from './on-demand.tsx'
import { PasskeyWay } from './passkey.tsx'
import { isSignedInAs } from './session.ts'
import { SignedIn } from './signed-in.tsx'
import type { StepProps } from './step.ts'
import { noteCodes, notedCodes, type Unsaved, unsavedCodes } from './unsaved-codes.ts'

/** Whose link led here: the account's label, '' if that is unknown, or null if no link did. */
const linkOwner = (): string | null => new URLSearchParams(location.hash.slice(1)).get('email')

interface SignInProps {
  /** The name of the application whose request `returnTo` is. */
  application?: string
  /** The browser's present session will not do. */
  again: boolean
  multiFactor: boolean
  /** The address or username that the application expects. */
  hint?: string
}

export default function SignIn({ application, again, multiFactor, hint = '' }: SignInProps): VNode {
  const { t, rich, link, returnTo, productName, registrationEnabled } = usePage()
  const hydrated = useHydrated()
  const action = useAction()
  const [name, setName] = useState(hint)
  /** The step that the server has asked for, and the name that was typed to get there. */
  const [owed, setOwed] = useState<{ code: string; challenge: string; name: string } | undefined>(undefined)
  /** `failure` is why no session began, although the app was set up. */
  const [unsaved, setUnsaved] = useState<(Unsaved & { failure?: Failure }) | undefined>(undefined)
  /** The label of a session that this page did not start. */
  const [present, setPresent] = useState<string | undefined>(undefined)
  const leaving = useRef(false)

  async function finish({ byRecoveryCode = false } = {}): Promise<void> {
    leaving.current = true
    const waiting = await unsavedCodes().catch(notedCodes)
    if (waiting) return setUnsaved(waiting)
    // The sign-in counts as proof for only five minutes, and with no code left nothing could be repaired after that.
    const factors = byRecoveryCode ? await client.factors().catch(() => undefined) : undefined
    if (byRecoveryCode && !factors?.recoveryCodesLeft) return goTo(link('account', { repair: '1' }))
    if (returnTo) noteDeparture(returnTo)
    goTo(returnTo ?? link('account'))
  }

  async function follow(user: User | null): Promise<void> {
    if (!user) return setPresent(undefined)
    const { label } = await client
      .profile()
      .catch(() => ({ label: user.email ?? user.username ?? user.name ?? user.id }))
    if (leaving.current || client.user?.id !== user.id) return
    if (again) return setPresent(label)
    // An app that cannot see the session would send the user straight back, so going there unasked could loop.
    if ((linkOwner() ?? label) === label && (!returnTo || (application && firstReturn(returnTo)))) return finish()
    setOwed(undefined)
    setPresent(label)
  }

  useEffect(() => {
    setName(linkOwner() || hint)
    // Whatever stops this will stop a sign-in too, and is explained then.
    client.restore().catch(() => {})
    return client.onChange(follow)
  }, [])

  function restart(failure?: Failure): void {
    leaving.current = false
    setOwed(undefined)
    setUnsaved(undefined)
    action.show(failure)
  }

  function showCodes(name: string, codes: string[], failure?: Failure): void {
    leaving.current = true
    noteCodes({ name, codes })
    setUnsaved({ name, codes, failure })
  }

  /** What every step of a sign-in as `typed` needs. */
  const stepsAs = (typed: string): Omit<StepProps, 'challenge'> => ({
    name: typed,
    async attempt(call, reason) {
      try {
        await call
        return true
      } catch (error) {
        const { code = '', challenge } = error as Failure
        if (code === 'invalid_challenge') restart({ code, reason })
        if (!challenge) throw error
        if (typed) setName(typed)
        setOwed({ code, challenge, name: typed })
        return false
      }
    },
    async recheck(cancellable, options) {
      // The session from before would pass for the new one.
      const signedIn = !again && (await isSignedInAs(cancellable, typed))
      if (signedIn) await finish(options)
      return signedIn
    },
    onSignedIn: finish,
    onCodes: (codes, failure) => showCodes(typed, codes, failure),
    onBack: () => restart(),
  })

  async function signIn(value: Values, cancellable: Client): Promise<void> {
    const typed = value('email')
    const assurance = multiFactor ? 'multi_factor' : undefined
    if (await stepsAs(typed).attempt(cancellable.login(typed, value('password'), { assurance }))) await finish()
  }

  if (unsaved) {
    const saved = (): unknown => {
      noteCodes()
      return client.user ? finish() : restart(unsaved.failure)
    }
    const show = (codes: string[]): void => showCodes(unsaved.name, codes)
    return <OnDemand>{({ SaveCodes }) => <SaveCodes {...unsaved} onCodes={show} onSaved={saved} />}</OnDemand>
  }
  if (present && !again) {
    return (
      <SignedIn
        email={present}
        otherAccount={(linkOwner() || present) !== present}
        forApplication={Boolean(application)}
        onContinue={finish}
      />
    )
  }
  if (owed) {
    const props = { ...stepsAs(owed.name), challenge: owed.challenge }
    if (owed.code === 'second_factor_required') return <CodeStep {...props} />
    return <OnDemand>{({ STEPS: { [owed.code]: Step = CodeStep } }) => <Step {...props} />}</OnDemand>
  }
  const lead = application
    ? rich('oidc.signIn.lead', { application: <strong>{application}</strong> })
    : t('entry.signIn.lead', { productName })
  return (
    <Card heading={t('common.signIn')} lead={lead}>
      {present && <p class="notice advice">{t('oidc.signIn.again')}</p>}
      <Form
        id="sign-in"
        action={action}
        submit={t('common.signIn')}
        onSubmit={signIn}
        recheck={(value, cancellable) => stepsAs(value('email')).recheck(cancellable)}
        explain={({ code }) => (code === 'invalid_email' ? t('error.invalid_credentials') : undefined)}
      >
        <Field kind="email" label={t('entry.signIn.name')} autocomplete="username webauthn" defaultValue={name} />
        <Field kind="password" label={t('common.password')} focus={Boolean(name)} />
        <p class="aside">
          <a href={link('forgot')}>{t('entry.signIn.forgot')}</a>
        </p>
      </Form>
      {hydrated && passkeysWork() && <PasskeyWay {...stepsAs('')} again={again} />}
      {registrationEnabled && (
        <p class="other">
          {rich('entry.signIn.newHere', { signUp: <a href={link('sign-up')}>{t('entry.signIn.signUp')}</a> })}
        </p>
      )}
    </Card>
  )
}
