import { createHash } from 'node:crypto'
import { setTimeout } from 'node:timers/promises'
import { seed } from '../../contenders/accounts.ts'
import type { Keyturn } from '../../contenders/keyturn.ts'
import { send } from '../../load/client.ts'
import { median } from '../../statistics.ts'
import type { Bench, Entrant, Scenario } from '../scenario.ts'

const digit = (n: number) => (n % 16).toString(16)
const userId = (n: number) =>
  `usr_${createHash('md5')
    .update(String((n % 1000) + 1))
    .digest('hex')}`

/** Each page is full at both sizes, so that both do the same work for the caller. */
const LISTINGS: Record<string, (n: number) => string> = {
  'Users, a page from the middle': (n) => `users?after=${Buffer.from(digit(n % 14)).toString('base64url')}`,
  'Users, by the start of an address': (n) => `users?search=${digit(n)}`,
  'Users, by one letter of a name': (n) => `users?search=${'ijkl'[n % 4]}`,
  'Users, by two words': (n) => `users?search=${'ijkl'[n % 4]}+meyer`,
  'Users, with no match': (n) => `users?search=q${digit(n)}`,
  'Users, by domain': (n) => `users?search=@domain${n % 10}.example`,
  'Users, disabled': () => 'users?disabled=true',
  'One user’s report': (n) => `users/${userId(n)}`,
  'Events, by subject': (n) => `events?subject=${userId(n)}`,
  'Events, by kind and time': (n) => `events?kind=login_failed&until=${(n % 10) + 1}d`,
  'Events, by time': (n) => `events?until=${(n % 20) + 1}d`,
  'Unsent mail': () => 'mail',
}

/** Gives everyone a name, and waits until the server has indexed them. */
function nameUsers({ databaseUrl }: Keyturn): Promise<void> {
  return seed(databaseUrl, async (sql) => {
    await sql`
      update keyturn.accounts set name = (array['Ingrid', 'Jonas', 'Karim', 'Lena'])[1 + get_byte(sha256(email::bytea), 0) % 4]
        || (array[' Meyer', ' Novak', ' Okafor'])[1 + get_byte(sha256(email::bytea), 1) % 3]`
    while ((await sql`select from keyturn.search_backlog limit 1`).length > 0) await setTimeout(1000)
    await sql`vacuum analyze`
  })
}

async function entrant(bench: Bench, name: string, keyturn: Keyturn): Promise<Entrant> {
  const { origin } = await bench.serve(keyturn)
  await nameUsers(keyturn)
  const bearer = await keyturn.adminToken(origin)
  return {
    name,
    async measure(seconds) {
      const medians: number[] = []
      for (const path of Object.values(LISTINGS)) {
        const latencies: number[] = []
        const end = performance.now() + (seconds * 1000) / Object.keys(LISTINGS).length
        while (performance.now() < end) {
          const sent = performance.now()
          await send(origin, {
            method: 'GET',
            path: `/admin/${path(latencies.length)}`,
            bearer,
            values: [],
            expect: '[',
          })
          latencies.push(performance.now() - sent)
        }
        medians.push(median(latencies))
      }
      return medians
    },
  }
}

export const listings: Scenario = {
  measures: Object.keys(LISTINGS).map((title) => ({ title: `${title}, of a million, ms`, better: 'lower' })),
  entrants: async (bench) => [
    await entrant(bench, 'A million users', await bench.large()),
    await entrant(bench, 'A thousand users', await bench.small()),
  ],
}
