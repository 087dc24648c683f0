import { availableParallelism } from 'node:os'
import { hash, verify } from '@node-rs/argon2'
import { ARGON2_COST, PASSWORD } from '../contenders/accounts.ts'
import { send } from '../load/client.ts'
import { saturate } from '../load/wrk.ts'
import { type Entrant, enter, type Scenario } from './scenario.ts'

const CONNECTIONS = 16

/** The ceiling for any login: one verify after another on each core, and nothing else. */
const bareHash: Entrant = {
  name: 'Bare argon2id',
  async measure(seconds) {
    const stored = await hash(PASSWORD, ARGON2_COST)
    const started = performance.now()
    let verified = 0
    await Promise.all(
      Array.from({ length: availableParallelism() }, async () => {
        for (; performance.now() - started < seconds * 1000; verified++) await verify(stored, PASSWORD)
      }),
    )
    return [verified / ((performance.now() - started) / 1000)]
  },
}

export const login: Scenario = {
  // At this rate the compiler takes that long to reach the hot code.
  schedule: { warmup: 15 },
  measures: [{ title: 'Logins per second', better: 'higher' }],
  async entrants(bench) {
    const contenders = [await bench.keyturn(), await bench.peer(), await bench.peerWithDefaultHash()]
    const servers = await enter(bench, contenders, (contender, { origin }) => async (seconds) => {
      const rate = await saturate(origin, contender.login, CONNECTIONS, seconds)
      // One more login waits out the hashes still queued, which would take the next entrant's cores.
      await send(origin, contender.login)
      return [rate]
    })
    // Next to Keyturn, so that the two closest figures are also the closest in time.
    return servers.toSpliced(1, 0, bareHash)
  },
}
