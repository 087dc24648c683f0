import { setTimeout } from 'node:timers/promises'

const FLOOR_MS = 25

/**
 * For work that runs a few more statements when an address has an account. The floor is well above what those take
 * on a healthy database, so the response time does not show which case it was. It is not constant time.
 */
export async function withMinimumDuration(work: Promise<void>): Promise<void> {
  await Promise.all([work, setTimeout(FLOOR_MS)])
}
