import { execFileSync } from 'node:child_process'
import { generateKeyPairSync, randomBytes } from 'node:crypto'
import { join } from 'node:path'
import pLimit from 'p-limit'
import { createDatabase } from '../../test/support/postgres.ts'
import { emails, PASSWORD } from '../contenders/accounts.ts'
import { keyturn } from '../contenders/keyturn.ts'
import { startServer } from '../contenders/server.ts'
import type { Workload } from '../load/workload.ts'
import { saturate } from '../load/wrk.ts'
import { peerEntry } from '../peer/prepare.ts'
import type { Bench, Entrant, Scenario } from './scenario.ts'

type Algorithm = 'RS256' | 'ES256'

const CONNECTIONS = 32
/** Each needs a real sign-in, which takes a hash. */
const SESSIONS = 500
const CALLBACK = 'https://app.example.com/callback'

function entrant(
  name: string,
  origin: string,
  path: string,
  client: Record<string, string>,
  values: string[],
): Entrant {
  const workload: Workload = {
    ...{ method: 'POST', path, values, contentType: 'application/x-www-form-urlencoded' },
    body: `${new URLSearchParams(client)}&grant_type=refresh_token&refresh_token={}`,
    expect: '"id_token"',
  }
  return { name, measure: async (seconds) => [await saturate(origin, workload, CONNECTIONS, seconds)] }
}

async function ours(bench: Bench, alg: Algorithm): Promise<Entrant> {
  const publicUrl = 'http://localhost'
  const contender = await keyturn(bench.site, { PUBLIC_URL: publicUrl })
  const options = ['--redirect-uri', CALLBACK, '--id-token-alg', alg, '--access-token-alg', alg, '--json']
  const { clientId, clientSecret } = JSON.parse(contender.command('apps', 'create', 'bench', ...options))
  const client = { client_id: clientId, client_secret: clientSecret }
  const { origin } = await bench.serve(contender)
  const request = { client_id: clientId, redirect_uri: CALLBACK, response_type: 'code' }
  const authorize = `${origin}/oauth/authorize?${new URLSearchParams({ ...request, scope: 'openid email offline_access' })}`

  async function signIn(email: string): Promise<string> {
    const login = await fetch(`${origin}/auth/login`, {
      method: 'POST',
      headers: { origin: publicUrl, 'content-type': 'application/json' },
      body: JSON.stringify({ email, password: PASSWORD }),
    })
    const cookie = login.headers.getSetCookie().map((line) => line.split(';')[0])
    const { headers } = await fetch(authorize, { headers: { cookie: cookie.join('; ') }, redirect: 'manual' })
    const code = new URL(headers.get('location') ?? '').searchParams.get('code') ?? ''
    const body = new URLSearchParams({ ...client, grant_type: 'authorization_code', code, redirect_uri: CALLBACK })
    const tokens = await fetch(`${origin}/oauth/token`, { method: 'POST', body })
    return ((await tokens.json()) as { refresh_token: string }).refresh_token
  }
  const tokens = await pLimit(4).map(emails(Math.min(SESSIONS, bench.site.users)), signIn)
  return entrant(contender.name, origin, '/oauth/token', client, tokens)
}

async function theirs(bench: Bench, alg: Algorithm): Promise<Entrant> {
  const { privateKey } =
    alg === 'RS256'
      ? generateKeyPairSync('rsa', { modulusLength: 2048 })
      : generateKeyPairSync('ec', { namedCurve: 'P-256' })
  const client = { client_id: 'bench', client_secret: randomBytes(24).toString('hex') }
  const env = {
    DATABASE_URL: (await createDatabase(bench.site.clusterUrl)).url,
    PEER_KEY: JSON.stringify({ ...privateKey.export({ format: 'jwk' }), alg }),
    PEER_CLIENT: JSON.stringify({
      ...client,
      redirect_uris: [CALLBACK],
      grant_types: ['authorization_code', 'refresh_token'],
      token_endpoint_auth_method: 'client_secret_post',
    }),
  }
  const args = [peerEntry('oidc-provider')]
  const seeding = { env: { ...env, PORT: '0', PEER_USERS: String(SESSIONS) }, stdio: 'pipe' } as const
  const tokens = JSON.parse(String(execFileSync(process.execPath, [...args, 'seed'], seeding)))
  const logFile = join(bench.site.directory, 'oidc-provider.log')
  const { origin } = await bench.serve({ start: () => startServer({ args, env, readyPath: '/jwks', logFile }) })
  return entrant('oidc-provider', origin, '/token', client, tokens)
}

/** A confidential client refreshes. Both sides sign an ID token and an access token with the one algorithm. */
export const applications: Scenario[] = (['RS256', 'ES256'] as const).map((alg) => ({
  measures: [{ title: `Application refreshes per second, ${alg}`, better: 'higher' }],
  entrants: async (bench) => [await ours(bench, alg), await theirs(bench, alg)],
}))
