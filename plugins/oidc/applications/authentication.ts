import { timingSafeEqual } from 'node:crypto'
import { batched } from '../../../db/batch.ts'
import { decorator, type With } from '../../platform/decorator.ts'
import { Problem } from '../../platform/errors.ts'
import { hashSecret } from '../../service-accounts/rules.ts'
import type { Application } from './application-store.ts'
import { isRegistered, originsOf } from './redirect-uris.ts'

declare module '../../platform/decorator.ts' {
  interface Decorators {
    applications: ReturnType<typeof createApplications>
  }
}

const NEEDS = ['settings', 'db', 'applicationStore'] as const

/** What a client shows at the token endpoint. A public client has no secret. */
export interface ClientCredentials {
  clientId: string
  clientSecret?: string | undefined
}

/** How long a replica keeps the origins of public clients. CORS guards no secret here, so it need not be live. */
const ORIGINS_MS = 1000

const refused = (detail: string): Problem => new Problem('invalid_client', { detail })

function createApplications({ settings, db, applicationStore }: With<typeof NEEDS>) {
  const findWithOthers = batched((ids: readonly string[]) => applicationStore.findActive(db.pool, ids))
  let origins: { at: number; all: Promise<string[]> } | undefined

  /** The application as it is now. Text that Postgres refuses, such as a NUL, would fail everyone else in the batch. */
  async function find(id: string): Promise<Application | undefined> {
    const found = /^[\x20-\x7e]{1,255}$/.test(id) ? await findWithOthers(id) : undefined
    // AUTH_AUDIENCE may have been changed to one of these, and a verifier would take such a token for Keyturn's own.
    return found && { ...found, audiences: found.audiences.filter((audience) => audience !== settings.authAudience) }
  }

  return {
    find,

    /** There is no lockout: nobody guesses a generated secret, and a lock would only serve a stranger. */
    async authenticate({ clientId, clientSecret }: ClientCredentials): Promise<Application> {
      const application = await find(clientId)
      if (!application) throw new Problem('invalid_client')
      const { secretHash, oldSecretHash } = application
      if (secretHash === null) {
        if (clientSecret) throw refused('This is a public client. Send client_id alone, with no secret.')
        return application
      }
      if (!clientSecret) throw refused('This client must send its secret, by HTTP Basic or as client_secret.')
      const shown = hashSecret(clientSecret)
      if ([secretHash, oldSecretHash].some((hash) => hash && timingSafeEqual(Buffer.from(hash, 'hex'), shown)))
        return application
      throw new Problem('invalid_client')
    },

    /** Whether a public client has a redirect URI on this web origin. */
    async isPublicOrigin(origin: string): Promise<boolean> {
      if (!origins || performance.now() - origins.at > ORIGINS_MS) {
        origins = { at: performance.now(), all: applicationStore.publicRedirectUris(db.pool).then(originsOf) }
      }
      return isRegistered(await origins.all, origin)
    },
  }
}

export default decorator('applications', NEEDS, createApplications)
