import { batched } from '../../db/batch.ts'
import type { Transaction } from '../../db/connection.ts'
import { isActive } from '../identity/sign-in-status.ts'
import { decorator, type With } from '../platform/decorator.ts'
import type { RequestOrigin } from '../platform/request-origin.ts'
import type { Entitlements } from '../roles/catalogue.ts'
import { createRefreshRotation } from '../sessions/refresh-token-store.ts'
import type { Application } from './applications/application-store.ts'
import { rolesIn } from './claims.ts'
import { oauthError } from './errors.ts'
import type { Grant, NewGrant } from './grant-store.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    grants: ReturnType<typeof createGrants>
  }
}

const NEEDS = ['settings', 'db', 'keys', 'grantStore', 'roleCatalogue', 'signInSteps', 'audit'] as const

/** Why a session may not be used with an application. */
export type Obstacle = 'signed_out' | 'second_factor' | 'role'

export const OBSTACLES: Record<Obstacle, string> = {
  signed_out: 'The session has ended. The user must sign in again.',
  second_factor: 'This needs a session that began with a second factor. The user must sign in again.',
  role: 'The user does not hold the role that this application requires.',
}

/** The rules that every use of an application's session shares. */
function createGrants({ settings, db, keys, grantStore, roleCatalogue, signInSteps, audit }: With<typeof NEEDS>) {
  // Hashed apart from Keyturn's own refresh tokens, so that /auth/refresh cannot find one of these, nor the reverse.
  const tokenHash = (token: string): Buffer => keys.derive('application token', token)
  const derive = (domain: string, ...parts: string[]): Buffer => keys.derive(`application ${domain}`, ...parts)
  const rotation = createRefreshRotation({ settings, keys: { tokenHash, derive } })

  /** The user's roles and groups as they are now, or what stands in the way. */
  async function review(application: Application, session: Grant, tx?: Transaction): Promise<Entitlements | Obstacle> {
    if (!isActive(session)) return 'signed_out'
    const held = await roleCatalogue.entitlementsOf(session, tx)
    const requireMultiFactor = session.requireMultiFactor || application.requireMultiFactor
    if (signInSteps.lacksFactor(session.assurance, { requireMultiFactor }, held)) return 'second_factor'
    return application.requireRole && !rolesIn(application, held).includes(application.requireRole) ? 'role' : held
  }

  async function admit(application: Application, grant: Grant, tx?: Transaction): Promise<Entitlements> {
    const held = await review(application, grant, tx)
    if (typeof held === 'string') throw oauthError('invalid_grant', OBSTACLES[held])
    return held
  }

  return {
    tokenHash,
    rotation,
    review,
    /** Like `review`, but it throws `invalid_grant`. */
    admit,
    byId: batched((ids: readonly string[]) => grantStore.byId(db.pool, ids)),
    byToken: batched((tokens: readonly string[]) => grantStore.byToken(db.pool, tokens.map(tokenHash))),

    /** The only place where a browser's session gets a child. Undefined if it has ended, or has this child already. */
    async begin(tx: Transaction, application: Application, wanted: Omit<NewGrant, 'appId'>, origin: RequestOrigin) {
      const refreshToken = rotation.firstToken(wanted.sessionId)
      const grant = await grantStore.begin(tx, { ...wanted, appId: application.id }, tokenHash(refreshToken), origin)
      if (!grant) return undefined
      const held = await admit(application, grant, tx)
      const detail = { clientId: application.id, sessionId: grant.sessionId, scope: grant.scopes.join(' ') }
      await audit.record(tx, { kind: 'application_authorized', subjectId: grant.subjectId, detail, origin })
      return { grant, held, refreshToken }
    },
  }
}

export default decorator('grants', NEEDS, createGrants)
