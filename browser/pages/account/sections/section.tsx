import type { ComponentChildren, VNode } from 'preact'
import { useEffect, useRef } from 'preact/hooks'
import { type Action, Notices, usePage } from '../../kit/index.ts'

interface SectionProps {
  id: string
  /** Its heading and lead are the messages `account.<messages>.heading` and `.lead`. */
  messages?: string
  /** Takes the place of the usual lead. */
  lead?: string
  /** For outcomes that outlive the button or dialog that brought them about. */
  outcome?: Action
  children: ComponentChildren
}

/** Shows a success in the notices of an action that did not do the work itself. */
export function report(outcome: Action | undefined, success: string | undefined): void {
  void outcome?.run(() => success)
}

export function Section({ id, messages = id, lead, outcome, children }: SectionProps): VNode {
  const { t } = usePage()
  const section = useRef<HTMLElement>(null)
  const done = outcome?.success
  // The button that was pressed may be gone, and the keyboard would start again from the top of the page.
  useEffect(() => {
    if (done && document.activeElement === document.body) section.current?.focus({ preventScroll: true })
  })
  return (
    <section class="card panel" id={id} ref={section} tabIndex={-1} aria-labelledby={`${id}-heading`}>
      <div>
        <h2 id={`${id}-heading`}>{t(`account.${messages}.heading`)}</h2>
        <p class="hint">{lead ?? t(`account.${messages}.lead`)}</p>
      </div>
      <div>
        {children}
        {outcome && (
          <div class="outcome">
            <Notices action={outcome} />
          </div>
        )}
      </div>
    </section>
  )
}

export function Folded({ summary, children }: { summary: string; children: ComponentChildren }): VNode {
  return (
    <details>
      <summary>{summary}</summary>
      {children}
    </details>
  )
}

/** Returns a function that writes a moment in the page's language. */
export function useTimeFormat(): (time: string) => string {
  const { locale } = usePage()
  return (time) => new Date(time).toLocaleString(locale, { dateStyle: 'medium', timeStyle: 'short' })
}
