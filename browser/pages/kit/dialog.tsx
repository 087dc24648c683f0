import type { ComponentChildren, VNode } from 'preact'
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks'
import { Cancellers } from './action.ts'

interface DialogProps {
  heading: string
  lead?: ComponentChildren
  /** Called on Escape, after the actions inside were cancelled. It must stop rendering the dialog. */
  onCancel(): void
  children: ComponentChildren
}

/** A modal dialog that is open for as long as it is rendered. */
export function Dialog({ heading, lead, onCancel, children }: DialogProps): VNode {
  const id = useId()
  const dialog = useRef<HTMLDialogElement>(null)
  const [cancellers] = useState(() => new Set<() => void>())
  useLayoutEffect(() => {
    const element = dialog.current
    element?.showModal()
    // Closing it gives the focus back to what had it before.
    return () => element?.close()
  }, [])
  function dismiss(): void {
    for (const cancel of cancellers) cancel()
    onCancel()
  }
  return (
    <dialog class="card" ref={dialog} aria-labelledby={id} aria-describedby={`${id}-lead`} onCancel={dismiss}>
      <h2 id={id}>{heading}</h2>
      <p class="lead" id={`${id}-lead`}>
        {lead}
      </p>
      <Cancellers.Provider value={cancellers}>{children}</Cancellers.Provider>
    </dialog>
  )
}
