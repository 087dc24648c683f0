import { type Placeholder, type SQL, sql } from 'drizzle-orm'

/** A larger batch saves little more, and the event loop would stand idle while the database worked through it. */
const MAX_BATCH = 16

/**
 * Combines the calls made in one iteration of the event loop into one statement, to save round trips and commits. A
 * full batch is sent at once, so the database works on it while the next requests are read. Nothing is cached, and the
 * statement starts after every call in it was made, so each caller gets an answer as fresh as from a query of its own.
 * `run` must return one result for each item, in order.
 */
export function batched<Item, Result>(
  run: (items: readonly Item[]) => Promise<Result[]>,
): (item: Item) => Promise<Result> {
  const waiting: { item: Item; resolve(result: Result): void; reject(error: unknown): void }[] = []

  async function dispatch(): Promise<void> {
    const calls = waiting.splice(0)
    if (calls.length === 0) return
    try {
      const results = await run(calls.map(({ item }) => item))
      for (const [index, { resolve }] of calls.entries()) resolve(results[index] as Result)
    } catch (error) {
      for (const { reject } of calls) reject(error)
    }
  }

  return (item) =>
    new Promise((resolve, reject) => {
      const count = waiting.push({ item, resolve, reject })
      if (count === MAX_BATCH) void dispatch()
      else if (count === 1) setImmediate(dispatch)
    })
}

/**
 * Hides the length of an array parameter from the planner, which would otherwise plan the statement anew for each
 * batch.
 */
export function opaque(array: Placeholder, type: 'uuid' | 'bytea' | 'text'): SQL {
  return sql`(select ${array}::${sql.raw(type)}[])`
}

/**
 * Lines up result rows with the items of a batch. `n` is the item's position, from 1. An item with no row gets
 * undefined.
 */
export function byOrdinal<Row extends { n: number }>(count: number, rows: Row[]): (Row | undefined)[] {
  const placed = new Array<Row | undefined>(count).fill(undefined)
  for (const row of rows) placed[row.n - 1] = row
  return placed
}
