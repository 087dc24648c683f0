import { setTimeout as sleep } from 'node:timers/promises'
import postgres from 'postgres'

const LARGE = 500_000

async function rowsScanned(databaseUrl: string) {
  // A backend reports its counts when it exits.
  await sleep(300)
  const sql = postgres(databaseUrl)
  const tables = await sql`
    select s.relname as name, s.seq_tup_read::float8 as rows from pg_stat_user_tables s
    join pg_class c on c.oid = s.relid where c.reltuples > ${LARGE}`
  await sql.end()
  return new Map<string, number>(tables.map(({ name, rows }) => [name, rows]))
}

/** Checks the plans that really ran. The function returned throws if any statement has since read a large table in sequence. */
export async function watchScans(databaseUrl: string): Promise<() => Promise<void>> {
  const before = await rowsScanned(databaseUrl)
  return async () => {
    const scanned = [...(await rowsScanned(databaseUrl))].filter(([name, rows]) => rows > (before.get(name) ?? rows))
    if (scanned.length > 0) throw new Error(`Read in sequence: ${scanned.map(([name]) => name).join(', ')}`)
  }
}
