import { join } from 'node:path'
import { PANEL_SECRET, panelToken, writeStore } from '../../test/legacy-panel/panel.ts'
import { keyturn } from '../contenders/keyturn.ts'
import type { Workload } from '../load/workload.ts'
import { saturate } from '../load/wrk.ts'
import type { Entrant, Scenario } from './scenario.ts'

const CONNECTIONS = 32
/** The most that a platform may list, and so the most digests to compare. */
const LOGINS = 64

export const legacy: Scenario = {
  measures: [{ title: 'Legacy panel checks per second', better: 'higher' }],
  async entrants(bench) {
    const store = join(bench.site.directory, 'keyv.sqlite')
    const values = Array.from({ length: LOGINS }, () => panelToken())
    writeStore(store, { token: values[0], tokens: { desktop: values.map((value) => ({ value })) } })
    const contender = await keyturn(bench.site, { LEGACY_PANEL_STORE: store, LEGACY_PANEL_JWT_SECRET: PANEL_SECRET })
    const server = await bench.serve(contender)
    const entrant = (name: string, workload: Workload): Entrant => ({
      name,
      measure: async (seconds) => [await saturate(server.origin, workload, CONNECTIONS, seconds)],
    })
    const path = '/auth/session?allow=legacy'
    return [
      entrant('Legacy check', { method: 'GET', path, bearer: '{}', values, expect: '"usr_legacy_primary"' }),
      entrant('Native session check', await contender.sessionCheck(server, bench.site.users)),
    ]
  },
}
