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
  /** An imported hash's algorithm and cost, or null for Keyturn's own argon2id. */
  kind: string | null
  count: number
}

// The subquery finds the latest import. It compares `kind` with a range and sorts by it, which makes Postgres use the
// index on the event's kind. With `=`, it might scan backwards through every event since that import.
const cacheKey = statement<{ seconds: number }, { key: string | null }>(
  (p) => sql`
    select case when (select min(hash_kind) from ${accounts}) is not null then concat_ws(' ',
      (select id from ${auditEvents} where kind >= 'user_imported' and kind <= 'user_imported'
        order by kind desc, at desc, id desc limit 1),
      floor(date_part('epoch', now()) / ${p.seconds}::int)
    ) end as key`,
)

const count = statement<{ limit: number }, KindCount>(
  (p) => sql`
    select hash_kind as kind, count(*)::int as count from ${accounts} where password_hash is not null
    group by 1 order by 2 desc, 1 limit ${p.limit}::int`,
)

function createHashKindStore() {
  return {
    /**
     * A value that changes whenever `count` should run again: after every import, and every `seconds`. It goes by the
     * database's clock, so that all replicas count again at the same time, and it costs only two index lookups. It is
     * null when no imported hash remains.
     */
    async cacheKey(on: Executor, seconds: number): Promise<string | null> {
      const [row] = await cacheKey(on, { seconds })
      return row?.key ?? null
    },

    /** Counts the accounts that have each of the commonest kinds of hash. It reads the whole table. */
    count: (on: Executor, limit: number): Promise<KindCount[]> => count(on, { limit }),
  }
}

export default decorator('hashKinds', [], createHashKindStore)
