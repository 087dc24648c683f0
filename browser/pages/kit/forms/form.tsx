import { type ComponentChildren, createContext, type VNode } from 'preact'
import { useEffect, useId, useRef, useState } from 'preact/hooks'
import type { Client } from '../../../client.ts'
import { type Action, useAction } from '../action.ts'
import { explain, type Failure } from '../failure.ts'
import { usePage } from '../page.ts'
import { Button, type Look } from './button.tsx'
import { forgetGuesses, mayBeLocked, type Secret } from './guesses.ts'

/** Gives the value of the field with this name as it was on submitting, or '' if there is none. */
export type Values = (name: string) => string

/** Words of the page's own for a failure. Undefined leaves the usual ones. */
type Explain = (failure: Failure) => ComponentChildren

interface FormProps {
  id?: string
  /** The label of the button that submits. */
  submit: string
  look?: Look
  /** If it resolves to a string, the form is emptied and shows that as a success. */
  onSubmit(value: Values, client: Client, signal: AbortSignal): unknown
  /** See `Recheck`. */
  recheck?(value: Values, client: Client): Promise<boolean | string>
  explain?: Explain
  /** Adds a Cancel button, which also aborts a request. Without it, one appears only while a request is slow. */
  onCancel?(): void
  /** Further buttons, beside the one that submits. */
  buttons?: ComponentChildren
  /** For a view that shares the form's action with other buttons, or reads its state. */
  action?: Action
  children?: ComponentChildren
}

export const FormContext = createContext<{ alertId?: string; failure?: Failure; busy?: boolean }>({})

/** The regions in which an action reports. They are always there: screen readers announce only those that they know. */
export function Notices({ action, id, explain: own }: { action: Action; id?: string; explain?: Explain }): VNode {
  const page = usePage()
  const { failure, success } = action
  return (
    <>
      <p class="notice error" id={id} role="alert">
        {failure && (own?.(failure) ?? explain(page, failure))}
      </p>
      <p class="notice success" role="status">
        {success}
      </p>
    </>
  )
}

/** The secrets that the form asks for, as opposed to a new password. */
function secretsIn(form: HTMLFormElement | null): Secret[] {
  const selectors = { password: '[autocomplete="current-password"]', code: '[name="code"]' }
  return (['password', 'code'] as const).filter((secret) => form?.querySelector(selectors[secret]))
}

/** Its fields are uncontrolled, so that what a person or a password manager typed before hydration survives. */
export function Form(props: FormProps): VNode {
  const { id, submit, look = 'primary', onSubmit, recheck, onCancel, buttons, children } = props
  const { t, rich, link } = usePage()
  const ownAction = useAction()
  const action = props.action ?? ownAction
  const { busy, slow, failure, success } = action
  const alertId = useId()
  const form = useRef<HTMLFormElement>(null)
  const [locked, setLocked] = useState<Secret | undefined>(undefined)

  useEffect(() => setLocked(secretsIn(form.current).find(mayBeLocked)), [failure, busy])
  useEffect(() => {
    if (success) form.current?.reset()
  }, [success])

  async function send(event: Event): Promise<void> {
    event.preventDefault()
    const data = new FormData(form.current ?? undefined)
    const value: Values = (name) => String(data.get(name) ?? '')
    const secrets = secretsIn(form.current)
    const done = await action.run(
      (client, signal) => onSubmit(value, client, signal),
      recheck && ((client) => recheck(value, client)),
    )
    if (!done) return
    secrets.forEach(forgetGuesses)
    setLocked(undefined)
  }

  function cancel(): void {
    action.cancel()
    if (onCancel) onCancel()
    else form.current?.querySelector<HTMLElement>('[type="submit"]')?.focus()
  }

  return (
    <form id={id} method="post" ref={form} onSubmit={send}>
      <FormContext.Provider value={{ alertId, failure, busy }}>{children}</FormContext.Provider>
      <Notices action={action} id={alertId} explain={props.explain} />
      <p class="notice advice" aria-live="polite">
        {locked === 'code' && !failure?.reason && t('common.advice.code')}
        {locked === 'password' &&
          rich('common.advice.password', { reset: <a href={link('forgot')}>{t('common.advice.reset')}</a> })}
      </p>
      <div class="actions">
        <Button look={look} busy={busy}>
          {submit}
        </Button>
        {buttons}
        {(onCancel || slow) && <Button onClick={cancel}>{t('common.cancel')}</Button>}
      </div>
    </form>
  )
}
