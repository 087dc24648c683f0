import type { VNode } from 'preact'
import { useContext, useId, useLayoutEffect, useRef, useState } from 'preact/hooks'
import type { Failure } from '../failure.ts'
import { usePage } from '../page.ts'
import { FormContext } from './form.tsx'

const KINDS = {
  // Browsers refuse or rewrite international addresses in type="email", so the server alone judges them.
  email: { name: 'email', autocomplete: 'username', inputMode: 'email', blamedFor: ['invalid_email', 'email_taken'] },
  password: {
    name: 'password',
    autocomplete: 'current-password',
    blamedFor: ['invalid_credentials', 'wrong_password'],
  },
  'new-password': { name: 'password', autocomplete: 'new-password', blamedFor: ['password_refused'] },
  code: { name: 'code', autocomplete: 'one-time-code', blamedFor: ['invalid_code', 'wrong_code'] },
  // It brings up a phone's number pad, on which a recovery code cannot be typed.
  'app-code': {
    name: 'code',
    autocomplete: 'one-time-code',
    inputMode: 'numeric',
    blamedFor: ['invalid_code', 'wrong_code'],
  },
  text: { name: 'text', autocomplete: 'off', blamedFor: [] },
} satisfies Record<string, Kind>

interface Kind {
  name: string
  autocomplete: string
  inputMode?: 'email' | 'numeric'
  /** The error codes that mean this field, where the API names none. */
  blamedFor: string[]
}

interface FieldProps {
  kind: keyof typeof KINDS
  label: string
  /** By default `email`, `password`, `code` or `text`, according to the kind. */
  name?: string
  autocomplete?: string
  hint?: string
  optional?: boolean
  defaultValue?: string
  maxLength?: number
  /** Takes the focus when its Card appears. */
  focus?: boolean
}

/** A labelled input in a Form. It takes the focus when the form's failure is its fault. */
export function Field(props: FieldProps): VNode {
  const kind: Kind = KINDS[props.kind]
  const { t } = usePage()
  const { label, name = kind.name, autocomplete = kind.autocomplete } = props
  const hint = props.hint ?? (props.kind === 'new-password' ? t('common.newPasswordHint') : undefined)
  const { alertId, failure, busy } = useContext(FormContext)
  const id = useId()
  const input = useRef<HTMLInputElement>(null)
  const [revealed, setRevealed] = useState(false)
  const secret = props.kind.endsWith('password')
  const blames = ({ code = '', field }: Failure): boolean => kind.blamedFor.includes(code) || field === name
  const fault = failure && blames(failure) ? failure : undefined

  useLayoutEffect(() => {
    if (!fault) return
    input.current?.focus()
    input.current?.select()
  }, [fault])
  // A browser remembers what is submitted in a text field, and offers to save only what is in a password field.
  useLayoutEffect(() => {
    if (busy) setRevealed(false)
  }, [busy])

  return (
    <div class="field">
      <label for={id}>{label}</label>
      <div class="control">
        <input
          id={id}
          ref={input}
          name={name}
          type={(secret && !revealed ? 'password' : 'text') as 'text'}
          inputMode={kind.inputMode}
          autocomplete={autocomplete}
          autocapitalize="none"
          spellcheck={false}
          required={!props.optional}
          defaultValue={props.defaultValue}
          maxLength={props.maxLength}
          data-focus={props.focus || undefined}
          aria-invalid={fault && 'true'}
          aria-describedby={hint ? `${id}-hint ${alertId}` : alertId}
        />
        {secret && (
          <button
            type="button"
            class="reveal"
            aria-controls={id}
            aria-label={t(revealed ? 'common.hidePassword' : 'common.showPassword')}
            onClick={() => setRevealed(!revealed)}
          >
            {t(revealed ? 'common.hide' : 'common.show')}
          </button>
        )}
      </div>
      {hint && (
        <p class="hint" id={`${id}-hint`}>
          {hint}
        </p>
      )}
    </div>
  )
}

/** Tells a password manager which account a form is about. */
export function Username({ email }: { email: string }): VNode {
  return <input name="username" autocomplete="username" defaultValue={email} readOnly hidden />
}
