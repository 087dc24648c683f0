import { batched } from '../../db/batch.ts'
import { isActive } from '../identity/sign-in-status.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { Problem } from '../platform/errors.ts'
import type { Principal } from '../sessions/principal.ts'
import { type Claims, principalOf } from '../sessions/token-claims.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    authentication: ReturnType<typeof createAuthentication>
  }
}

const NEEDS = ['db', 'accessTokens', 'sessionStore', 'legacyPanelAuth', 'clientCredentials'] as const

function createAuthentication({
  db,
  accessTokens,
  sessionStore,
  legacyPanelAuth,
  clientCredentials,
}: With<typeof NEEDS>) {
  const statusOfSession = batched((ids: readonly string[]) => sessionStore.statuses(db.pool, ids))

  /**
   * The claims of one of Keyturn's access tokens, if it is still live. A database failure throws, and never reads as
   * "not live".
   */
  async function liveClaims(token: string): Promise<Claims | undefined> {
    const claims = await accessTokens.verify(token).catch(() => undefined)
    if (!claims) return undefined
    const live =
      claims.assurance === 'service'
        ? await clientCredentials.isLive(claims)
        : isActive(await statusOfSession(claims.sid))
    return live ? claims : undefined
  }

  return {
    liveClaims,

    /** Who holds this bearer token. The database is asked every time, so a logout counts at once on every replica. */
    async authenticate(token: string, userAgent?: string): Promise<Principal> {
      if (legacyPanelAuth?.recognises(token)) return legacyPanelAuth.authenticate(token, userAgent)
      const claims = await liveClaims(token)
      if (!claims) throw new Problem('invalid_token')
      return principalOf(claims)
    },
  }
}

export default decorator('authentication', NEEDS, createAuthentication)
