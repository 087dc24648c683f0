import { randomUUID } from 'node:crypto'
import type { JWTVerifyGetKey } from 'jose'
import { JOSEError, JWKSNoMatchingKey } from 'jose/errors'
import { compactVerify } from 'jose/jws/compact/verify'
import { jwtVerify } from 'jose/jwt/verify'
import { LruMap } from 'toad-cache'
import { ALGORITHMS } from '../../schema/applications.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { parseFields } from '../platform/json.ts'
import type { Entitlements } from '../roles/catalogue.ts'
import { type Claims, hasCanonicalSignature, TOKEN_TYPE, verifyOptions } from '../sessions/token-claims.ts'
import type { Application } from './applications/application-store.ts'
import { audiencesOf, knownScopes, narrowAudience, rolesIn, userClaims } from './claims.ts'
import { oauthError } from './errors.ts'
import type { Grant } from './grant-store.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    applicationTokens: ReturnType<typeof createApplicationTokens>
  }
}

const NEEDS = ['settings', 'keyRing', 'applications', 'grants'] as const

/** RFC 6749 §5.1. */
export interface TokenSet {
  access_token: string
  token_type: 'Bearer'
  expires_in: number
  refresh_token: string
  id_token: string | undefined
  scope: string
}

/** The part of a grant that one access token is for. */
export type Reach = Pick<Grant, 'scopes' | 'audience'>

const VERIFIED_TOKENS = 20_000
const ID_TOKEN_TYPE = 'JWT'

/** A token request may ask for less than was granted, and never for more. */
export function reachOf(
  application: Application,
  grant: Reach,
  asked: { scope?: string; resource?: string | string[] },
): Reach {
  const scopes = asked.scope === undefined ? grant.scopes : knownScopes(asked.scope)
  if (!scopes.every((scope) => grant.scopes.includes(scope))) {
    throw oauthError('invalid_scope', 'scope may name only what the user has granted. Leave it out to get all of that.')
  }
  const registered = grant.audience.filter((audience) => audiencesOf(application).includes(audience))
  if (registered.length === 0)
    throw oauthError('invalid_grant', 'The audiences of this client have changed. The user must sign in again.')
  return { scopes, audience: narrowAudience(registered, asked.resource) }
}

/** A bad token is undefined. Any other failure, such as the database's, is thrown. */
function unlessInvalid(error: unknown): undefined {
  if (!(error instanceof JOSEError)) throw error
  return undefined
}

/** Signs and checks the tokens of applications. Their keys are not those of Keyturn's own tokens. */
function createApplicationTokens({ settings, keyRing, applications, grants }: With<typeof NEEDS>) {
  const { publicUrl: iss } = settings
  const rules = verifyOptions(iss, undefined, [...ALGORITHMS])
  // A signature that held once always holds. Whether its key and its session are still live is never cached.
  const verified = new LruMap<{ claims: Claims; kid?: string; alg: string }>(VERIFIED_TOKENS)

  const keyFor: JWTVerifyGetKey = async ({ kid, alg }) => {
    const key = await keyRing.publicKey(kid, alg)
    if (!key) throw new JWKSNoMatchingKey()
    return key
  }

  async function verify(token: string): Promise<Claims | undefined> {
    let known = verified.get(token)
    if (!known && hasCanonicalSignature(token)) {
      const result = await jwtVerify<Claims>(token, keyFor, rules).catch(unlessInvalid)
      known = result && { claims: result.payload, ...result.protectedHeader }
      if (known) verified.set(token, known)
    }
    if (!known || known.claims.exp * 1000 <= Date.now()) return undefined
    return (await keyRing.publicKey(known.kid, known.alg)) && known.claims
  }

  return {
    verify,

    async issue(
      application: Application,
      { grant, held, refreshToken }: { grant: Grant; held: Entitlements; refreshToken: string },
      { scopes, audience }: Reach,
      nonce?: string,
    ): Promise<TokenSet> {
      const iat = Math.floor(Date.now() / 1000)
      const lifetime = Math.min(settings.accessTokenLifetime, grant.expiresIn)
      const scope = scopes.join(' ')
      const { subjectId: sub, sessionId: sid, authTime, amr, provider, assurance } = grant
      const shared = {
        iss,
        sub,
        sid,
        iat,
        exp: iat + lifetime,
        auth_time: authTime,
        amr,
        ...userClaims(application, scopes, grant, held),
      }
      const [idToken, accessToken] = await Promise.all([
        scopes.includes('openid')
          ? keyRing.sign(application.idTokenAlg, ID_TOKEN_TYPE, {
              ...shared,
              aud: application.id,
              azp: application.id,
              nonce,
            })
          : undefined,
        keyRing.sign(application.accessTokenAlg, TOKEN_TYPE, {
          ...shared,
          aud: audience.length === 1 ? audience[0] : audience,
          client_id: application.id,
          jti: randomUUID(),
          scope: scope || undefined,
          provider,
          assurance,
          // An API decides by the roles, whatever its client has asked to know.
          roles: rolesIn(application, held),
        }),
      ])
      return {
        access_token: accessToken,
        token_type: 'Bearer',
        expires_in: lifetime,
        refresh_token: refreshToken,
        id_token: idToken,
        scope,
      }
    },

    /** An application's access token if it is still live: its claims as they would be now, and those for userinfo. */
    async check(token: string): Promise<{ claims: Claims; userinfo: object } | undefined> {
      const claims = await verify(token)
      if (!claims?.client_id) return undefined
      const [application, grant] = await Promise.all([applications.find(claims.client_id), grants.byId(claims.sid)])
      if (!application || grant?.appId !== application.id) return undefined
      const held = await grants.review(application, grant)
      if (typeof held === 'string') return undefined
      const user = userClaims(application, knownScopes(claims.scope), grant, held)
      return {
        claims: { ...claims, ...user, roles: rolesIn(application, held), claims_omitted: undefined },
        userinfo: { sub: claims.sub, ...user },
      }
    },

    /** An ID token that an application sends back. It may have expired, since it only says whom the application means. */
    async readHint(token: string): Promise<{ sub: string; sid: string; aud: string } | undefined> {
      const result = await compactVerify(token, keyFor, { algorithms: [...ALGORITHMS] }).catch(unlessInvalid)
      const claims =
        result?.protectedHeader.typ === ID_TOKEN_TYPE ? parseFields(Buffer.from(result.payload).toString()) : undefined
      return claims?.iss === iss ? (claims as { sub: string; sid: string; aud: string }) : undefined
    },
  }
}

export default decorator('applicationTokens', NEEDS, createApplicationTokens)
