// The same accounts in every contender. They share one stored hash: verifying costs the same, and seeding is quick.
import postgres from 'postgres'

export const PASSWORD = 'a benchmark passphrase'
export const ARGON2_COST = { memoryCost: 19456, timeCost: 2, parallelism: 1, outputLen: 32 }
export const LOGIN_BODY = JSON.stringify({ email: '{}', password: PASSWORD })

export const emails = (users: number) => Array.from({ length: users }, (_, n) => `user${n}@example.com`)

/** Runs seeding statements, then refreshes the planner's statistics as autovacuum would in time. */
export async function seed(
  databaseUrl: string,
  insert: (sql: postgres.Sql) => Promise<unknown>,
  { analyze = true } = {},
) {
  const sql = postgres(databaseUrl, { max: 1, onnotice: () => {} })
  try {
    await insert(sql)
    if (analyze) await sql`analyze`
  } finally {
    await sql.end()
  }
}
