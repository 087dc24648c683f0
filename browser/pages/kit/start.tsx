import { type ComponentType, hydrate } from 'preact'
import { createPage } from './page.ts'
import { Shell } from './shell.tsx'

/** The second click of a double click would land on whatever the first one has put under the pointer. */
function ignoreRepeatedClick(event: MouseEvent): void {
  if (event.detail < 2 || !(event.target as Element).closest('.button, .link')) return
  event.preventDefault()
  event.stopPropagation()
}

/** The browser's entry point. scripts/bundle.ts writes a script for each view that calls it. */
export function start(View: ComponentType): void {
  const root = document.getElementById('page') as HTMLElement
  addEventListener('click', ignoreRepeatedClick, true)
  // A page that comes back from the back-forward cache would show a state that may be long gone.
  addEventListener('pageshow', (event) => event.persisted && location.reload())
  hydrate(<Shell page={createPage(JSON.parse(root.dataset.page ?? ''))} View={View} />, root)
  document.body.dataset.hydrated = ''
}
