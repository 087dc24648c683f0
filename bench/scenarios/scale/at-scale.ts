import postgres from 'postgres'
import type { Site } from '../../contenders/contender.ts'
import type { Keyturn } from '../../contenders/keyturn.ts'
import { watchScans } from '../../contenders/scans.ts'
import type { Server } from '../../contenders/server.ts'
import type { Entrant, Scenario } from '../scenario.ts'

export interface Stage {
  keyturn: Keyturn
  site: Site
  /** Starts the server, with further settings or another host. */
  start(more?: Record<string, string>, program?: string[]): Promise<Server>
  /** For what the path has opened besides. */
  onEnd(close: () => unknown): void
}

/** Starts a server, and returns what runs one round on it. */
type Prepare = (stage: Stage) => Promise<(seconds: number) => Promise<number>>

async function endedSessions({ databaseUrl }: Keyturn): Promise<number> {
  const sql = postgres(databaseUrl)
  const [row] =
    await sql`select count(*)::int from keyturn.sessions where least(expires_at, revoked_at) < now() - interval '1 day'`
  await sql.end()
  return row?.count
}

async function entrant(
  name: string,
  keyturn: Keyturn,
  site: Site,
  prepare: Prepare,
  cleaning: boolean,
): Promise<Entrant> {
  const backlog = await endedSessions(keyturn)
  const checkScans = await watchScans(keyturn.databaseUrl)
  const closers: (() => unknown)[] = []
  let server: Server | undefined
  const round = await prepare({
    keyturn,
    site,
    // Being frozen must not count as a timeout.
    start: async (more, program) => (server = await keyturn.start({ ...more, DATABASE_TIMEOUT: '5m' }, program)),
    onEnd: (close) => closers.push(close),
  })
  // Between its turns, so that one database's clean-up does not slow the other.
  server?.freeze(true)
  return {
    name,
    async measure(seconds) {
      server?.freeze(false)
      return [await round(seconds).finally(() => server?.freeze(true))]
    },
    async finish() {
      await server?.stop()
      for (const close of closers) await close()
      await checkScans()
      const left = await endedSessions(keyturn)
      if (cleaning && !(left > 0 && left < backlog)) throw new Error('Clean-up did not run throughout.')
    },
  }
}

/** Short, because a machine's speed drifts. */
const TURNS = { rounds: 9, seconds: 1, warmup: 3 }
/** Requests still in flight at the end of a turn are not counted, and these take a fifth of a second. */
export const HASHING_TURNS = { rounds: 5, seconds: 3, warmup: 5 }

/** One path on the large database and on the small one. */
export function atScale(what: string, prepare: Prepare, schedule = TURNS): Scenario {
  return {
    schedule,
    measures: [{ title: `${what} per second, with a million users`, better: 'higher' }],
    async entrants(bench) {
      const [large, small] = [await bench.large(), await bench.keyturn()]
      return [
        await entrant('Large database', large, bench.site, prepare, true),
        await entrant('Small database', small, bench.site, prepare, false),
      ]
    },
  }
}
