import { execFileSync } from 'node:child_process'
import { createHmac, randomBytes, scryptSync } from 'node:crypto'
import { join } from 'node:path'
import { hash } from '@node-rs/argon2'
import { createDatabase } from '../../test/support/postgres.ts'
import { peerEntry } from '../peer/prepare.ts'
import { ARGON2_COST, emails, LOGIN_BODY, PASSWORD, seed } from './accounts.ts'
import type { Contender, Site } from './contender.ts'
import { startServer } from './server.ts'

/** Better Auth's default hash, in the form that it stores. */
function scryptHash() {
  const salt = randomBytes(16).toString('hex')
  return `${salt}:${scryptSync(PASSWORD, salt, 64, { N: 16384, r: 16, p: 1, maxmem: 2 ** 26 }).toString('hex')}`
}

export async function betterAuth(site: Site, hashKind: 'argon2id' | 'scrypt'): Promise<Contender> {
  const { url: databaseUrl } = await createDatabase(site.clusterUrl)
  const secret = randomBytes(32).toString('hex')
  const env = {
    DATABASE_URL: databaseUrl,
    PEER_SECRET: secret,
    PEER_ARGON2: hashKind === 'argon2id' ? JSON.stringify(ARGON2_COST) : '',
  }
  execFileSync(process.execPath, [peerEntry('better-auth'), 'migrate'], { env: { ...env, PORT: '0' }, stdio: 'pipe' })

  const stored = hashKind === 'argon2id' ? await hash(PASSWORD, ARGON2_COST) : scryptHash()
  await seed(databaseUrl, async (sql) => {
    await sql`
      insert into "user" (id, name, email, "emailVerified", "createdAt", "updatedAt")
      select md5(email), email, email, true, now(), now() from unnest(${emails(site.users)}::text[]) email`
    await sql`
      insert into account (id, "accountId", "providerId", "userId", password, "createdAt", "updatedAt")
      select id, id, 'credential', id, ${stored}, now(), now() from "user"`
  })

  /** Seeds sessions and returns their tokens signed, as its login hands them out. */
  async function newSessions(count: number) {
    const tokens = Array.from({ length: count }, () => randomBytes(16).toString('hex'))
    await seed(
      databaseUrl,
      (sql) => sql`
        insert into session (id, token, "userId", "expiresAt", "createdAt", "updatedAt")
        select md5(token), token, md5('user' || n % ${site.users} || '@example.com'),
          now() + interval '7 days', now(), now()
        from unnest(${tokens}::text[]) with ordinality as seeded (token, n)`,
    )
    return tokens.map((token) => `${token}.${createHmac('sha256', secret).update(token).digest('base64')}`)
  }
  // No query is then planned for an empty table.
  await newSessions(site.users)

  const withSessions = async (path: string, expect: string, count: number) =>
    ({ method: 'GET', path, bearer: '{}', values: await newSessions(count), expect }) as const

  return {
    name: `Better Auth, ${hashKind}`,
    start: () =>
      startServer({
        args: [peerEntry('better-auth')],
        env,
        readyPath: '/api/auth/jwks',
        logFile: join(site.directory, `better-auth-${hashKind}.log`),
      }),
    login: {
      method: 'POST',
      path: '/api/auth/sign-in/email',
      body: LOGIN_BODY,
      values: emails(site.users),
      expect: '"token"',
    },
    refresh: (count) => withSessions('/api/auth/token', '"token"', count),
    sessionCheck: (_server, count) => withSessions('/api/auth/get-session', '"userId"', count),
  }
}
