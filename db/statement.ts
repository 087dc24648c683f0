import { type Placeholder, type SQL, type SQLWrapper, sql } from 'drizzle-orm'
import { type PgColumn, PgDialect } from 'drizzle-orm/pg-core'
import type { Executor } from './connection.ts'

export type Placeholders<Params> = { [Name in keyof Params]-?: Placeholder }
export type Statement<Params, Row> = (on: Executor, params: Params) => Promise<Row[]>

/**
 * Defines a statement that runs often. Its SQL is built once and prepared on the server. Unlike Drizzle's `.prepare()`,
 * it is not tied to the pool, so it also runs inside a transaction.
 *
 * Rows come from the driver unmapped. Select only types that postgres.js and PGlite read alike: text, uuid, int,
 * float8, bool, text[], and bytea as a Uint8Array.
 */
export function statement<Params extends object, Row = never>(
  build: (params: Placeholders<Params>) => SQL,
): Statement<Params, Row> {
  const placeholders = new Proxy({}, { get: (_, name: string) => sql.placeholder(name) })
  const query = new PgDialect().sqlToQuery(build(placeholders as Placeholders<Params>))
  return async (on, params) => {
    // Any name asks the driver to prepare; it picks the real one.
    const prepared = on._.session.prepareQuery(query, undefined, 'hot', false)
    const result = (await prepared.execute(params as Record<string, unknown>)) as Row[] | { rows: Row[] }
    return Array.isArray(result) ? result : result.rows
  }
}

/**
 * Awaits two `statement` calls that were started, in this order, on one transaction. They share a round trip but still
 * run one after the other, so the second sees what was committed while the first waited for a lock.
 */
export async function pipelined<Result>(first: Promise<unknown>, second: Promise<Result>): Promise<Result> {
  return (await Promise.all([first, second]))[1]
}

/** Every stored time comes from the database's clock, so replicas need not agree on theirs. */
export function fromNow(seconds: number | SQLWrapper): SQL {
  return sql`(now() + make_interval(secs => ${seconds}::float8))`
}

/** Deletes up to `limit` matching rows and counts them. It skips locked rows, so replicas never wait for each other. */
export async function deleteBatch(
  on: Executor,
  primaryKey: PgColumn,
  where: SQLWrapper,
  limit: number,
): Promise<number> {
  const batch = sql`select ${primaryKey} from ${primaryKey.table} where ${where} limit ${limit} for update skip locked`
  const deleted = await on
    .delete(primaryKey.table)
    .where(sql`${primaryKey} = any(array(${batch}))`)
    .returning({ one: sql`1` })
  return deleted.length
}
