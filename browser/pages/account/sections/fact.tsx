import type { ComponentChildren, VNode } from 'preact'

/** An entry of a `<dl class="facts">`. */
export function Fact({ term, children }: { term: string; children: ComponentChildren }): VNode {
  return (
    <div>
      <dt>{term}</dt>
      <dd>{children}</dd>
    </div>
  )
}
