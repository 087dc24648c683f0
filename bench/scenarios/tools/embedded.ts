import { execFileSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { hash } from '@node-rs/argon2'
import pLimit from 'p-limit'
import { ARGON2_COST, emails, PASSWORD } from '../../contenders/accounts.ts'
import { type Keyturn, MAIN } from '../../contenders/keyturn.ts'
import type { Server } from '../../contenders/server.ts'
import { send } from '../../load/client.ts'
import type { Workload } from '../../load/workload.ts'
import { saturate } from '../../load/wrk.ts'
import type { Entrant, Scenario } from '../scenario.ts'

/** Nothing but the server can open the embedded store, so sessions come from real logins, and are few. */
const SESSIONS = 100

function entrant(name: string, keyturn: Keyturn, start: () => Promise<Server>): Entrant {
  const login = { ...keyturn.login, values: emails(SESSIONS) }
  return {
    name,
    async measure(seconds) {
      const { origin, stop, startMilliseconds, peakMebibytes } = await start()
      const sessions = await pLimit(4).map(login.values, async (email) => JSON.parse(await send(origin, login, email)))
      const refresh: Workload = { ...(await keyturn.refresh(1)), values: sessions.map((tokens) => tokens.refreshToken) }
      const values = sessions.map((tokens) => tokens.accessToken)
      const check: Workload = { method: 'GET', path: '/auth/session', bearer: '{}', values, expect: '"subject"' }
      const rates: number[] = []
      for (const workload of [refresh, check, login]) rates.push(await saturate(origin, workload, 16, seconds))
      const figures = [...rates, startMilliseconds, peakMebibytes()]
      await stop()
      return figures
    },
  }
}

export const embedded: Scenario = {
  schedule: { rounds: 3, warmup: 0 },
  measures: [
    ...['refreshes', 'session checks', 'logins'].map((what) => ({
      title: `Embedded: ${what} per second`,
      better: 'higher' as const,
    })),
    { title: 'Embedded: time to first response, ms', better: 'lower' },
    { title: 'Embedded: peak memory, MiB', better: 'lower' },
  ],
  async entrants({ site, keyturn: onPostgres }) {
    const keyturn = await onPostgres()
    const settings = { DATABASE_URL: '', DATA_DIR: join(site.directory, 'embedded') }
    const [file, stored] = [join(site.directory, 'embedded.csv'), await hash(PASSWORD, ARGON2_COST)]
    writeFileSync(
      file,
      ['email,encrypted_password', ...emails(site.users).map((email) => `${email},"${stored}"`)].join('\n'),
    )
    execFileSync(process.execPath, [MAIN, 'import', file, '--from', 'csv'], { env: { ...keyturn.env, ...settings } })
    return [
      entrant('Embedded', keyturn, () => keyturn.start(settings)),
      entrant('On PostgreSQL', keyturn, keyturn.start),
    ]
  },
}
