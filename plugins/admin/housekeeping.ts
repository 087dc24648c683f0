import { setTimeout } from 'node:timers/promises'
import { decorator, type With } from '../platform/decorator.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    housekeeping: ReturnType<typeof createHousekeeping>
  }
}

const NEEDS = ['metrics', 'db', 'jobs', 'registry', 'peppers'] as const

const BATCH = 500
/**
 * While there is a backlog, clean-up pauses this many times as long as it worked, to leave the database free for
 * requests.
 */
const REST = 20
const PEPPER_HEARTBEAT = 30

function createHousekeeping({ db, jobs, metrics, log, registry, peppers }: With<typeof NEEDS>) {
  const cleanUp = jobs.every('clean-up', 60, async (signal) => {
    let { sweeps } = registry
    // Each store gets one batch per round, so that one store's backlog does not hold up the others.
    while (sweeps.length > 0 && !signal.aborted) {
      const started = performance.now()
      const unfinished: typeof sweeps = []
      for (const sweep of sweeps) {
        if ((await db.transaction((tx) => sweep(tx, BATCH))) >= BATCH / 5) unfinished.push(sweep)
      }
      sweeps = unfinished
      if (sweeps.length > 0) await setTimeout(Math.min((performance.now() - started) * REST, 1000))
    }
  })

  const pepperCheck = jobs.every('pepper check', PEPPER_HEARTBEAT, async () => {
    // An embedded database has no other replica.
    if (!db.embedded && (await db.transaction((tx) => peppers.announce(tx, PEPPER_HEARTBEAT * 3)))) {
      log.error(
        'Another replica uses a different AUTH_TOKEN_PEPPER. Each refuses the refresh tokens and links of the other. ' +
          'If you have just changed the pepper, this message stops two minutes after the last old replica.',
      )
    }
  })

  metrics?.gauge('keyturn_database_up', 'Whether the database takes writes.', () =>
    db.ping().then(
      () => 1,
      () => 0,
    ),
  )

  if (db.embedded) jobs.every('vacuum', 600, db.maintainEmbedded)

  return { cleanUp: cleanUp.run, checkPepper: pepperCheck.run }
}

export default decorator('housekeeping', NEEDS, createHousekeeping)
