import { setTimeout } from 'node:timers/promises'
import { startApp } from '../support/app.ts'
import { useCheapHasher } from '../support/cheap-hasher.ts'

/** Two replicas on one PostgreSQL database. A deadlock in either shows as a 503. */
export async function startPair(t, { realHasher = false, ...settings } = {}) {
  t.setTimeout(240_000)
  // A busy machine must not turn a queue for a lock into a timeout.
  const options = { databaseTimeout: '60s', ...settings }
  const a = await startApp(t, options)
  const b = await startApp(t, { ...options, beside: a })
  if (!realHasher) for (const replica of [a, b]) useCheapHasher(replica)
  /** Makes `count` simultaneous calls, to the replicas in turn. */
  const atOnce = (count, call) => Promise.all(Array.from({ length: count }, (_, i) => call(i % 2 ? b : a, i)))
  return { a, b, atOnce }
}

/** How many responses had each status. */
export function statuses(responses) {
  const counts = {}
  for (const { statusCode } of responses) counts[statusCode] = (counts[statusCode] ?? 0) + 1
  return counts
}

/** Holds up the next call of a method once it has done its work, with whatever locks its transaction has by then. */
export function pauseAfter(object, method) {
  const original = object[method]
  let resume: () => void
  const resumed = new Promise<void>((resolve) => {
    resume = resolve
  })
  const reached = new Promise<void>((resolve) => {
    object[method] = async (...args) => {
      object[method] = original
      const result = await original(...args)
      resolve()
      await resumed
      return result
    }
  })
  return { reached, resume }
}

/** Resolves when `work` waits for a lock in the database, or has ended without one. */
export async function blockedOrDone({ query }, work) {
  let done = false
  const finish = () => {
    done = true
  }
  work.then(finish, finish)
  const waiting = `select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`
  while (!done && (await query(waiting)).length === 0) await setTimeout(2)
}

/** Whether either token of a login or refresh still works. It spends the refresh token. */
export async function isAlive(replica, { accessToken, refreshToken }) {
  const answers = [await replica.session(accessToken), await replica.refresh(refreshToken)]
  return answers.some(({ statusCode }) => statusCode !== 401)
}
