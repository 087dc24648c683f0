// An app on another site cannot see the session, and sends the user straight back here. These notice that.
import { recall, remember } from '../kit/index.ts'

/** In milliseconds. */
const STRAIGHT_BACK = 30_000

export const noteDeparture = (returnTo: string): void =>
  remember('left-for', { origin: new URL(returnTo).origin, at: Date.now() })

export function cameStraightBack(returnTo: string): boolean {
  const left = recall<{ origin: string; at: number }>('left-for')
  const [navigation] = performance.getEntriesByType('navigation') as PerformanceNavigationTiming[]
  if (!left || navigation?.type === 'back_forward') return false
  return left.origin === new URL(returnTo).origin && Date.now() - left.at < STRAIGHT_BACK
}

/**
 * Whether the page may return to an application's request unasked. It may once, and only if it can note that: a browser
 * that drops the single sign-on cookie would otherwise go round for ever.
 */
export function firstReturn(request: string): boolean {
  if (recall('returned-to') === request) return false
  remember('returned-to', request)
  return recall('returned-to') === request
}
