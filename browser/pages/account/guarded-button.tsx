import type { ComponentChildren, VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { Look } from '../kit/index.ts'

/** In milliseconds. It is longer than the gap within a double tap, and shorter than reading a screen takes. */
const SETTLE = 700

interface GuardedButtonProps {
  /** Changes whenever the button may have moved. */
  position?: string
  look?: Look
  label?: string
  busy?: boolean
  onClick(): unknown
  children: ComponentChildren
}

/**
 * A button for what cannot be undone. It ignores presses just after it appears or moves, because those were aimed at
 * whatever was there before. A browser does not always report the second of two taps as a double click.
 */
export function GuardedButton(props: GuardedButtonProps): VNode {
  const { position = '', look = 'secondary', label, busy, onClick, children } = props
  const [settledAt, settle] = useState<string | undefined>(undefined)
  useEffect(() => {
    const timer = setTimeout(() => settle(position), SETTLE)
    return () => clearTimeout(timer)
  }, [position])
  const settled = settledAt === position
  return (
    <button
      type="button"
      class={`button ${look}${busy ? ' busy' : ''}`}
      aria-label={label}
      aria-disabled={!settled}
      onClick={() => settled && onClick()}
    >
      {children}
    </button>
  )
}
