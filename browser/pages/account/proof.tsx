// Everything about proving who one is before a sensitive change. Sections say what to change, and never which proof.
import { type ComponentChildren, type ComponentProps, createContext, type VNode } from 'preact'
import { useContext, useRef, useState } from 'preact/hooks'
import type { Client, Proof } from '../../client.ts'
import {
  type Action,
  Dialog,
  type Failure,
  Field,
  passkeysWork,
  Username,
  useAction,
  usePage,
  type Values,
} from '../kit/index.ts'
import { type Change, ChangeForm } from './change.tsx'
import { report } from './section.tsx'
import { useAccount } from './state.ts'

export interface ProvenChange extends Omit<Change, 'make'> {
  heading: string
  lead: string
  submit: string
  danger?: boolean
  /** For a change that the server allows without a second factor. */
  passwordOnly?: boolean
  /** Further fields, whose values `make` gets. */
  fields?: ComponentChildren
  make(client: Client, proof: Proof, value: Values): Promise<unknown>
}

interface Request {
  change: ProvenChange
  /** Shows the change's success once the dialog has closed. */
  outcome?: Action
  /** A password that a form has asked for, and that proved not to be enough. */
  password?: string
}

/** Asks for proof in a dialog and makes the change. Resolves when the dialog closes, whether or not it was made. */
type Prove = (change: ProvenChange, outcome?: Action, password?: string) => Promise<void>

const ProofContext = createContext(undefined as unknown as Prove)

export const useProof = (): Prove => useContext(ProofContext)

const needsFactor = (error: unknown): boolean => (error as Failure | undefined)?.code === 'fresh_proof_required'

/** Replaces this session by one that began with a passkey, which is proof for five minutes. */
async function signInAgain(client: Client, subjectId: string): Promise<void> {
  const before = (await client.sessions()).find(({ current }) => current)
  await client.loginWithPasskey({ subjectId })
  // The old session has lost its cookie, and would linger as a device. Tidying up must not stop the change.
  if (before) await client.endSession(before.id).catch(() => {})
}

function ProofDialog({ change, outcome, password, close }: Request & { close(): void }): VNode {
  const { t, link } = usePage()
  const { profile, factors, store } = useAccount()
  const action = useAction()
  const [factorNeeded, setFactorNeeded] = useState(password !== undefined)
  /** Set by the passkey button, for the one submission that it starts. */
  const passkeyPressed = useRef(false)

  const takesCode = factors.totp && !change.passwordOnly
  const hasPasskey = factors.passkeys.some(({ suspended }) => !suspended)
  const offersPasskey = factorNeeded && hasPasskey && passkeysWork()
  const onlyPasskey = offersPasskey && !takesCode
  const askForFactor = takesCode
    ? t(offersPasskey ? 'account.proof.code_or_passkey' : 'account.proof.code_required')
    : t(offersPasskey ? 'account.proof.passkey_required' : 'account.proof.passkey_elsewhere')

  function proven(value: Values): Change {
    const byPasskey = onlyPasskey || passkeyPressed.current
    // The server judges any code that it is sent, so one left in the field would defeat a good passkey.
    const code = (!byPasskey && value('code').trim()) || undefined
    return {
      ...change,
      async make(client) {
        try {
          if (byPasskey) await signInAgain(client, profile.id)
          await change.make(client, { password: value('password'), code }, value)
        } catch (error) {
          // A factor may have been added elsewhere, and a passkey has changed the list of devices.
          if (needsFactor(error) || byPasskey) await store.reload()
          if (needsFactor(error) || (error as Failure).code === 'wrong_code') setFactorNeeded(true)
          // Naming the field moves the focus to it.
          throw needsFactor(error) ? Object.assign(error as Failure, { field: 'code' }) : error
        }
      },
      done() {
        close()
        report(outcome, change.done?.())
        return undefined
      },
    }
  }

  function cancel(): void {
    action.cancel()
    close()
  }

  function submitWithPasskey(form: HTMLFormElement | null): void {
    passkeyPressed.current = true
    form?.requestSubmit()
    passkeyPressed.current = false
  }

  return (
    <Dialog heading={change.heading} lead={change.lead} onCancel={cancel}>
      <ChangeForm
        id="proof"
        action={action}
        change={proven}
        submit={onlyPasskey ? t('account.proof.with_passkey') : change.submit}
        look={change.danger ? 'danger' : 'primary'}
        explain={(failure) => (needsFactor(failure) ? askForFactor : undefined)}
        onCancel={close}
        buttons={
          offersPasskey &&
          takesCode && (
            <button type="button" class="button" onClick={(event) => submitWithPasskey(event.currentTarget.form)}>
              {t('account.proof.with_passkey')}
            </button>
          )
        }
      >
        <Username email={profile.displayEmail} />
        {change.fields}
        <div hidden={password !== undefined && !action.failure}>
          <Field kind="password" label={t('common.password')} defaultValue={password} />
        </div>
        {takesCode && (
          <Field kind="code" optional label={t('account.proof.code')} hint={t('account.proof.code_hint')} />
        )}
        {password !== undefined && !action.failure && <p class="notice advice">{askForFactor}</p>}
      </ChangeForm>
      {factorNeeded && !takesCode && hasPasskey && (
        <p class="way-out">
          {t('account.proof.lost_passkey')} <a href={link('forgot')}>{t('account.proof.reset')}</a>
        </p>
      )}
      {factorNeeded && takesCode && !hasPasskey && !factors.recoveryCodesLeft && (
        <p class="way-out">{t('account.proof.lost_everything')}</p>
      )}
    </Dialog>
  )
}

/** Lets its children call `useProof`, and shows the dialog. */
export function ProofProvider({ children }: { children: ComponentChildren }): VNode {
  const [open, setOpen] = useState<(Request & { close(): void }) | undefined>(undefined)
  const prove: Prove = (change, outcome, password) =>
    new Promise((resolve) => {
      function close(): void {
        // A cancelled change can turn out to be made when the dialog is in use for another.
        setOpen((current) => (current?.close === close ? undefined : current))
        resolve()
      }
      setOpen({ change, outcome, password, close })
    })
  return (
    <ProofContext.Provider value={prove}>
      {children}
      {open && <ProofDialog {...open} />}
    </ProofContext.Provider>
  )
}

type ProofFormProps = Omit<ComponentProps<typeof ChangeForm>, 'change'> & { change(value: Values): ProvenChange }

/** A form that asks for the password itself, and goes on in the dialog if the account needs a second factor too. */
export function ProofForm({ change, children, ...form }: ProofFormProps): VNode {
  const { t } = usePage()
  const prove = useProof()
  const ownAction = useAction()
  const action = form.action ?? ownAction

  function withPassword(value: Values): Change {
    const asked = change(value)
    const password = value('password')
    let handedOver = false
    return {
      ...asked,
      async make(client) {
        try {
          await asked.make(client, { password }, value)
        } catch (error) {
          if (!needsFactor(error)) throw error
          handedOver = true
        }
      },
      done() {
        if (!handedOver) return asked.done?.()
        void prove(asked, action, password)
        return undefined
      },
    }
  }

  return (
    <ChangeForm {...form} action={action} change={withPassword}>
      {children}
      <Field kind="password" label={t('common.password')} />
    </ChangeForm>
  )
}
