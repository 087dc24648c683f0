import type { ComponentChildren, VNode } from 'preact'
import { useEffect, useId, useRef } from 'preact/hooks'

/** A stage within a section or card. It takes the focus when it appears, so that a screen reader says what happened. */
export function Step({ heading, children }: { heading: string; children: ComponentChildren }): VNode {
  const id = useId()
  const step = useRef<HTMLElement>(null)
  useEffect(() => {
    const focus = (): void => step.current?.focus()
    // While a modal dialog is open, nothing outside it can take the focus.
    const dialog = document.querySelector('dialog[open]')
    if (dialog) dialog.addEventListener('close', focus)
    else focus()
  }, [])
  return (
    <section ref={step} tabIndex={-1} aria-labelledby={id}>
      <h2 id={id}>{heading}</h2>
      {children}
    </section>
  )
}
