import { seed } from '../contenders/accounts.ts'
import { type Keyturn, keyturn } from '../contenders/keyturn.ts'
import { saturate } from '../load/wrk.ts'
import { refresh } from './refresh.ts'
import { type Bench, enter, type Scenario } from './scenario.ts'

const CONNECTIONS = 32

/** Each user is in five of a hundred groups, and each group gives two roles. All of them hold `role-1`. */
async function withRoles({ site }: Bench): Promise<Keyturn> {
  const contender = await keyturn(site)
  await seed(contender.databaseUrl, async (sql) => {
    await sql`insert into keyturn.roles (name) select 'role-' || n from generate_series(1, 200) n`
    await sql`
      insert into keyturn.groups (name, role_ids)
      select 'staff/team-' || n, array[2 * n - 1, 2 * n] from generate_series(1, 100) n`
    await sql`
      update keyturn.subjects
      set group_ids = 1 || array(select 2 + (abs(hashtext(id)) + 7 * n) % 99 from generate_series(1, 4) n)`
    await sql`update keyturn.role_revision set revision = gen_random_uuid()`
  })
  return { ...contender, name: 'Keyturn, ten roles' }
}

async function checks(bench: Bench, contender: Keyturn, name: string, query = '') {
  const server = await bench.serve(contender)
  const workload = await contender.sessionCheck(server, bench.site.users)
  const asked = { ...workload, path: workload.path + query }
  return { name, measure: async (seconds: number) => [await saturate(server.origin, asked, CONNECTIONS, seconds)] }
}

export const roles: Scenario[] = [
  {
    ...refresh,
    entrants: async (bench) =>
      enter(bench, [await withRoles(bench), await bench.keyturn()], (contender, { origin }) => async (seconds) => [
        await saturate(origin, await contender.refresh(bench.site.users), CONNECTIONS, seconds),
      ]),
  },
  {
    measures: [{ title: 'Live session checks per second', better: 'higher' }],
    async entrants(bench) {
      const contender = await withRoles(bench)
      return [
        await checks(bench, contender, contender.name),
        await checks(bench, await bench.keyturn(), 'Keyturn, no roles'),
        await checks(bench, contender, 'Keyturn, ten roles and ?role=', '?role=role-1'),
      ]
    },
  },
]
