import type { ComponentChildren, VNode } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'
import { type ICONS, Icon } from './icon.tsx'

interface CardProps {
  heading: string
  lead?: ComponentChildren
  symbol?: keyof typeof ICONS
  children?: ComponentChildren
}

/**
 * One screen of a page. When it replaces another, the focus moves to its heading, or to a Field with `focus`, so that
 * a screen reader says what happened.
 */
export function Card({ heading, lead, symbol, children }: CardProps): VNode {
  const card = useRef<HTMLDivElement>(null)
  useLayoutEffect(() => {
    // The first screen leaves the focus alone: someone may be typing already.
    if (!('hydrated' in document.body.dataset)) return
    const find = (selector: string) => card.current?.querySelector<HTMLElement>(selector)
    ;(find('[data-focus]') ?? find('h1'))?.focus()
  }, [heading])
  return (
    <div class="card step" ref={card}>
      {symbol && (
        <div class="symbol">
          <Icon name={symbol} />
        </div>
      )}
      <h1 tabIndex={-1}>{heading}</h1>
      {lead && <p class="lead">{lead}</p>}
      {children}
    </div>
  )
}
