import { execFileSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { join } from 'node:path'
import { hash } from '@node-rs/argon2'
import pLimit from 'p-limit'
import { PASSWORD_PROVIDER } from '../../plugins/identity/account-store.ts'
import { createDatabase } from '../../test/support/postgres.ts'
import { send } from '../load/client.ts'
import type { Workload } from '../load/workload.ts'
import { ARGON2_COST, emails, LOGIN_BODY, PASSWORD, seed } from './accounts.ts'
import type { Contender, Site } from './contender.ts'
import { type Server, startServer } from './server.ts'
import { newRefreshTokens } from './stored.ts'

export const MAIN = join(import.meta.dirname, '../../dist/cli/main.js')
/** Runs Keyturn as a plugin of an app that has one guarded route. */
export const HOSTED = ['--import', import.meta.resolve('tsx'), join(import.meta.dirname, 'host.ts')]
const randomToken = () => randomBytes(32).toString('base64url')

export interface Keyturn extends Contender {
  databaseUrl: string
  /** The settings that it runs with. */
  env: Record<string, string>
  /** With further settings, or another host. */
  start(more?: Record<string, string>, program?: string[]): Promise<Server>
  command(...words: string[]): string
  serviceAccount(): { clientId: string; clientSecret: string }
  adminToken(origin: string): Promise<string>
}

/** The built server with its default settings, but for what `settings` adds. `args` names another host. */
export async function keyturn(
  site: Site,
  settings: Record<string, string> = {},
  args = [MAIN, 'serve'],
): Promise<Keyturn> {
  const { url: databaseUrl } = await createDatabase(site.clusterUrl)
  const env = {
    DATABASE_URL: databaseUrl,
    AUTH_JWT_SECRET: randomToken(),
    AUTH_TOKEN_PEPPER: randomToken(),
    AUTH_ENCRYPTION_KEY: randomToken(),
    MAIL_DIR: join(site.directory, 'mail'),
    // Raised rather than turned off, so that every request still pays for being counted.
    RATE_LIMIT_PER_MINUTE: '1000000000',
    ...settings,
  }
  const command = (...words: string[]) =>
    String(execFileSync(process.execPath, [MAIN, ...words], { env, stdio: 'pipe' }))
  const serviceAccount = () =>
    JSON.parse(command('service-accounts', 'create', `bench-${Date.now()}`, '--scope', 'admin', '--json'))
  command('migrate')

  const stored = await hash(PASSWORD, ARGON2_COST)
  await seed(databaseUrl, async (sql) => {
    await sql`
      with seeded as (
        select 'usr_' || md5(email) as id, email from unnest(${emails(site.users)}::text[]) email
      ), subjects as (
        insert into keyturn.subjects (id, type) select id, 'user' from seeded
      ), bindings as (
        insert into keyturn.bindings (provider, provider_subject, version, subject_id, state)
        select ${PASSWORD_PROVIDER}, id, 1, id, 'active' from seeded
      )
      insert into keyturn.accounts (subject_id, email, email_verified, password_hash)
      select id, email, true, ${stored} from seeded`
  })

  /** Seeds sessions and returns their refresh tokens. */
  async function newSessions(count: number, analyze = false) {
    const { sessionIds, tokens, hashes } = newRefreshTokens(env, count)
    await seed(
      databaseUrl,
      (sql) => sql`
        with seeded as (
          select id, hash, 'usr_' || md5('user' || n % ${site.users} || '@example.com') as subject
          from unnest(${sessionIds}::uuid[], ${hashes}::bytea[]) with ordinality as hashes (id, hash, n)
        ), sessions as (
          insert into keyturn.sessions (id, subject_id, provider, provider_subject, assurance, amr, expires_at)
          select id, subject, ${PASSWORD_PROVIDER}, subject, 'single_factor', '{pwd}', now() + interval '30 days'
          from seeded
        )
        insert into keyturn.refresh_tokens (hash, session_id, expires_at, names_session)
        select hash, id, now() + interval '14 days', true from seeded`,
      { analyze },
    )
    return tokens
  }
  // No query is then planned for an empty table.
  await newSessions(site.users, true)

  const refresh = async (count: number): Promise<Workload> => ({
    method: 'POST',
    path: '/auth/refresh',
    body: JSON.stringify({ refreshToken: '{}' }),
    values: await newSessions(count),
    expect: '"accessToken"',
    successor: 'refreshToken',
  })

  return {
    name: 'Keyturn',
    databaseUrl,
    env,
    command,
    serviceAccount,
    async adminToken(origin) {
      const { clientId, clientSecret } = serviceAccount()
      const body = new URLSearchParams({
        grant_type: 'client_credentials',
        client_id: clientId,
        client_secret: clientSecret,
      })
      const response = await fetch(`${origin}/oauth/token`, { method: 'POST', body })
      return ((await response.json()) as { access_token: string }).access_token
    },
    start: (more = {}, program = args) =>
      startServer({
        args: program,
        env: { ...env, ...more },
        readyPath: '/readyz',
        logFile: join(site.directory, 'keyturn.log'),
      }),
    login: {
      method: 'POST',
      path: '/auth/login',
      body: LOGIN_BODY,
      values: emails(site.users),
      expect: '"accessToken"',
    },
    refresh,
    async sessionCheck({ origin }, count) {
      const refreshes = await refresh(count)
      const values = await pLimit(16).map(
        refreshes.values,
        async (token) => JSON.parse(await send(origin, refreshes, token)).accessToken as string,
      )
      return { method: 'GET', path: '/auth/session', bearer: '{}', values, expect: '"subject"' }
    },
  }
}
