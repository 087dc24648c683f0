import { type ComponentType, hydrate } from 'preact'
import { createPage, goTo } from './page.ts'
import { Shell } from './shell.tsx'

/** The second click of a double click would land on whatever the first one has put under the pointer. */
function ignoreRepeatedClick(event: MouseEvent): void {
  if (event.detail < 2 || !(event.target as Element).closest('a, .button, .link')) return
  event.preventDefault()
  event.stopPropagation()
}

/**
 * The server logs its address as 127.0.0.1, where neither passkeys nor the cookie work if PUBLIC_URL says localhost.
 * Any other mismatch is explained instead, because PUBLIC_URL may be what is wrong.
 */
function moveToLocalhost({ hostname, port }: URL): void {
  const loopback = ['127.0.0.1', '[::1]', '0.0.0.0'].includes(location.hostname)
  if (!loopback || hostname !== 'localhost' || port !== location.port) return
  goTo(Object.assign(new URL(location.href), { hostname }).href)
}

/** The browser's entry point. scripts/bundle.ts writes a script for each view that calls it. */
export function start(View: ComponentType): void {
  const root = document.getElementById('page') as HTMLElement
  addEventListener('click', ignoreRepeatedClick, true)
  // A page that comes back from the back-forward cache would show a state that may be long gone.
  addEventListener('pageshow', (event) => event.persisted && location.reload())
  const page = createPage(JSON.parse(root.dataset.page ?? ''))
  moveToLocalhost(new URL(page.publicUrl))
  hydrate(<Shell page={page} View={View} />, root)
  document.body.dataset.hydrated = ''
}
