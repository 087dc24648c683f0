import { sql } from 'drizzle-orm'
import type { Executor } from '../../db/connection.ts'
import { statement } from '../../db/statement.ts'
import { accounts } from '../../schema/accounts.ts'
import { auditEvents } from '../../schema/audit.ts'
import { decorator } from '../platform/decorator.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    hashKinds: ReturnType<typeof createHashKindStore>
  }
}

export interface KindCount {
  /** Null for Keyturn's own. */
  kind: string | null
  count: number
}

// The range and the order spell out the index on the kind, so that no plan walks back through all later events.
const stamp = statement<{ seconds: number }, { stamp: string | null }>(
  (p) => sql`
    select case when (select min(hash_kind) from ${accounts}) is not null then concat_ws(' ',
      (select id from ${auditEvents} where kind >= 'user_imported' and kind <= 'user_imported'
        order by kind desc, at desc, id desc limit 1),
      floor(date_part('epoch', now()) / ${p.seconds}::int)
    ) end as stamp`,
)

const count = statement<{ limit: number }, KindCount>(
  (p) => sql`
    select hash_kind as kind, count(*)::int as count from ${accounts} where password_hash is not null
    group by 1 order by 2 desc, 1 limit ${p.limit}::int`,
)

function createHashKindStore() {
  return {
    /**
     * Two index probes that say whether counting again is worth it. The stamp changes with every import, and every
     * `seconds` by the database's clock, so replicas count together. Null while no imported hash remains.
     */
    async stamp(on: Executor, seconds: number): Promise<string | null> {
      const [row] = await stamp(on, { seconds })
      return row?.stamp ?? null
    },

    /** The commonest kinds of stored hash. It reads every account. */
    count: (on: Executor, limit: number): Promise<KindCount[]> => count(on, { limit }),
  }
}

export default decorator('hashKinds', [], createHashKindStore)
