import type { ComponentChildren, VNode } from 'preact'
import { useHydrated } from '../page.ts'

export type Look = 'primary' | 'secondary' | 'danger' | 'link'

interface ButtonProps {
  look?: Look
  /** Without it, the button submits its form. */
  onClick?(): unknown
  /** Shows a spinner. The button stays enabled, because disabling it would drop the keyboard's focus. */
  busy?: boolean
  /** The name for screen readers, where the text alone is ambiguous. */
  label?: string
  children: ComponentChildren
}

/** It is disabled until the script takes over, so the browser never submits a form itself. */
export function Button({ look = 'secondary', onClick, busy, label, children }: ButtonProps): VNode {
  return (
    <button
      type={onClick ? 'button' : 'submit'}
      class={`${look === 'link' ? look : `button ${look}`}${busy ? ' busy' : ''}`}
      disabled={!useHydrated()}
      aria-label={label}
      onClick={onClick && (() => onClick())}
    >
      {children}
    </button>
  )
}
