// Better Auth as fast as its options allow, on Node's bare HTTP server. `migrate` as the argument creates its tables.
import { createServer } from 'node:http'
import { type BetterAuthOptions, betterAuth } from 'better-auth'
import { toNodeHandler } from 'better-auth/node'
import { bearer } from 'better-auth/plugins/bearer'
import { jwt } from 'better-auth/plugins/jwt'
import pg from 'pg'

const { DATABASE_URL, PORT, PEER_SECRET, PEER_ARGON2 } = process.env

async function argon2id(cost: object) {
  const { hash, verify } = await import('@node-rs/argon2')
  return {
    hash: (password: string) => hash(password, cost),
    verify: (attempt: { hash: string; password: string }) => verify(attempt.hash, attempt.password),
  }
}

const database = new pg.Pool({ connectionString: DATABASE_URL })
const options = {
  database,
  baseURL: `http://127.0.0.1:${PORT}`,
  secret: PEER_SECRET,
  telemetry: { enabled: false },
  rateLimit: { enabled: false },
  advanced: { database: { joins: true } },
  emailAndPassword: { enabled: true, password: PEER_ARGON2 ? await argon2id(JSON.parse(PEER_ARGON2)) : undefined },
  // The cookie cache stays off: with it a revoked session is still accepted, which is not the same work.
  plugins: [bearer(), jwt({ disableSettingJwtHeader: true, jwks: { disablePrivateKeyEncryption: true } })],
} satisfies BetterAuthOptions

if (process.argv[2] === 'migrate') {
  const { getMigrations } = await import('better-auth/db/migration')
  await (await getMigrations(options)).runMigrations()
  // Its signing key is made on first use. Under parallel load it would make several and read them all each time.
  await betterAuth(options).api.getJwks()
  await database.end()
} else {
  createServer(toNodeHandler(betterAuth(options))).listen(Number(PORT), '127.0.0.1')
}
