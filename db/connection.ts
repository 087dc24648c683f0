import type { PgDatabase, PgQueryResultHKT } from 'drizzle-orm/pg-core'

/** What a query runs on: the pool or a transaction, of either driver. */
export type Executor = PgDatabase<PgQueryResultHKT>

export type Transaction = Parameters<Parameters<Executor['transaction']>[0]>[0]

export interface Connection {
  orm: Executor
  /** Rejects unless the database answers and takes writes. */
  ping(): Promise<void>
  close(): Promise<void>
}
