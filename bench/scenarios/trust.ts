import { join } from 'node:path'
import { PANEL_SECRET, panelToken, writeStore } from '../../test/legacy-panel/panel.ts'
import { HOSTED, type Keyturn } from '../contenders/keyturn.ts'
import type { Server } from '../contenders/server.ts'
import type { Workload } from '../load/workload.ts'
import { saturate } from '../load/wrk.ts'
import { atScale } from './scale/at-scale.ts'
import type { Scenario } from './scenario.ts'

const rounds =
  ({ origin }: Server, workload: Workload) =>
  (seconds: number) =>
    saturate(origin, workload, 32, seconds)

function asService(keyturn: Keyturn, field: string) {
  const { clientId, clientSecret } = keyturn.serviceAccount()
  const body = `client_id=${clientId}&client_secret=${clientSecret}&${field}={}`
  return { method: 'POST', contentType: 'application/x-www-form-urlencoded', body } as const
}

/** The other ways in which services ask who someone is. */
export const trust: Scenario[] = [
  atScale('Service tokens', async ({ keyturn, start }) => {
    const form = asService(keyturn, 'grant_type')
    return rounds(await start(), {
      ...form,
      path: '/oauth/token',
      values: ['client_credentials'],
      expect: '"access_token"',
    })
  }),

  atScale('Introspections', async ({ keyturn, site, start }) => {
    const form = asService(keyturn, 'token')
    const server = await start()
    const { values } = await keyturn.sessionCheck(server, site.users)
    return rounds(server, { ...form, path: '/oauth/introspect', values, expect: '"active":true' })
  }),

  atScale('Legacy panel checks', async ({ keyturn, site, start }) => {
    const [store, token] = [join(site.directory, `panel-${Date.now()}.sqlite`), panelToken()]
    writeStore(store, { token })
    const server = await start({ LEGACY_PANEL_STORE: store, LEGACY_PANEL_JWT_SECRET: PANEL_SECRET })
    const check = await keyturn.sessionCheck(server, 1)
    return rounds(server, { ...check, path: '/auth/session?allow=legacy', values: [token] })
  }),

  atScale('Guarded requests', async ({ keyturn, site, start }) => {
    const host = await start({}, HOSTED)
    return rounds(host, { ...(await keyturn.sessionCheck(host, site.users)), path: '/guarded' })
  }),
]
