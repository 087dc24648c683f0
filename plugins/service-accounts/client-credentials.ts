import { randomUUID, timingSafeEqual } from 'node:crypto'
import { LruMap } from 'toad-cache'
import { batched } from '../../db/batch.ts'
import { isActive, standingOf } from '../identity/sign-in-status.ts'
import { type App, decorator } from '../platform/decorator.ts'
import { Problem } from '../platform/errors.ts'
import type { Client } from '../platform/request-origin.ts'
import { SERVICE_PROVIDER } from '../sessions/principal.ts'
import type { Claims } from '../sessions/token-claims.ts'
import { CLIENT_ID, hashSecret } from './rules.ts'
import type { ServiceStanding } from './service-account-store.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    clientCredentials: ReturnType<typeof createClientCredentials>
  }
}

export interface Credentials {
  clientId: string
  clientSecret: string
}

export interface ServiceToken {
  accessToken: string
  expiresIn: number
  scope: string | undefined
}

type Secret = ServiceStanding['secrets'][number]

const REMEMBERED_FAILURES = 1000
const REMEMBERED_MILLISECONDS = 60_000

/** A service has no session row. Its `sid` names the two things whose end must end the token. */
const sessionId = (service: ServiceStanding, secret: Secret): string => `${service.generation}.${secret.id}`

/** How a service signs in. There is no lockout: nobody guesses 256 bits, and a lock would only serve a stranger. */
function createClientCredentials({ settings, db, serviceClients, audit, accessTokens }: App) {
  const standingOfService = batched((ids: readonly string[]) => serviceClients.standings(db.pool, ids))
  // Sampling bounds the audit trail. This spares the database a transaction for each failure that it would drop.
  const recorded = new LruMap<true>(REMEMBERED_FAILURES, REMEMBERED_MILLISECONDS)

  async function refusal(reason: string, subjectId: string | undefined, client: Client): Promise<Problem> {
    const key = `${reason} ${subjectId ?? client.network}`
    if (!recorded.get(key)) {
      recorded.set(key, true)
      const event = { kind: 'service_authentication_failed', subjectId, reason, client, sampled: true } as const
      await db.transaction((tx) => audit.record(tx, event))
    }
    return new Problem('invalid_client', { reason })
  }

  async function authenticate(shown: Credentials, client: Client): Promise<[ServiceStanding, Secret]> {
    const hash = hashSecret(shown.clientSecret)
    // Text that Postgres refuses, such as a NUL, would fail everyone else in the batch.
    const service = CLIENT_ID.test(shown.clientId) ? await standingOfService(shown.clientId) : undefined
    if (!service) throw await refusal('unknown_client', undefined, client)
    const [secret] = service.secrets.filter((stored) => timingSafeEqual(Buffer.from(stored.hash, 'hex'), hash))
    if (!secret) throw await refusal('wrong_secret', shown.clientId, client)
    const standing = standingOf(service)
    if (standing !== 'active') throw await refusal(standing, shown.clientId, client)
    return [service, secret]
  }

  return {
    authenticate,

    /** RFC 6749 §4.4. `asked` narrows the account's scopes. No token outlives the overlap of its secret. */
    async grant(shown: Credentials, asked: string | undefined, client: Client): Promise<ServiceToken> {
      const [service, secret] = await authenticate(shown, client)
      const scopes = asked === undefined ? service.scopes : [...new Set(asked.split(' ').filter(Boolean))]
      if (asked?.trim() === '') throw new Problem('invalid_scope', { detail: 'scope must name at least one scope.' })
      if (!scopes.every((scope) => service.scopes.includes(scope))) throw new Problem('invalid_scope')
      const scope = scopes.join(' ') || undefined
      const expiresIn = Math.min(settings.accessTokenLifetime, secret.expiresIn ?? Number.POSITIVE_INFINITY)
      const accessToken = accessTokens.sign(
        {
          sub: shown.clientId,
          sid: sessionId(service, secret),
          auth_time: Math.floor(Date.now() / 1000),
          provider: SERVICE_PROVIDER,
          amr: ['client_secret'],
          assurance: 'service',
          client_id: shown.clientId,
          scope,
          jti: randomUUID(),
        },
        expiresIn,
      )
      return { accessToken, expiresIn, scope }
    },

    /** Whether the subject, its binding, its generation and the secret that got this token are all live. */
    async isLive({ sub, sid }: Claims): Promise<boolean> {
      const service = await standingOfService(sub)
      return !!service && isActive(service) && service.secrets.some((secret) => sessionId(service, secret) === sid)
    },
  }
}

export default decorator(
  'clientCredentials',
  ['settings', 'db', 'serviceClients', 'audit', 'accessTokens'],
  createClientCredentials,
)
