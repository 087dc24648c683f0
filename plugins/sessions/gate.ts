import { randomUUID } from 'node:crypto'
import type { Transaction } from '../../db/connection.ts'
import { pipelined } from '../../db/statement.ts'
import { signInStatusOf } from '../identity/sign-in-status.ts'
import { refused } from '../lockout/attempts.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { Problem } from '../platform/errors.ts'
import type { RequestOrigin } from '../platform/request-origin.ts'
import type { IssuedSession } from './refresh-statements.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    sessions: ReturnType<typeof createSessions>
  }
}

const NEEDS = [
  'settings',
  'identityDirectory',
  'accounts',
  'challenges',
  'refreshRotation',
  'audit',
  'accessTokens',
  'sessionStore',
  'knownDevices',
  'credentialChanges',
] as const

/** What a sign-in method has established. */
export interface Evidence {
  subjectId: string
  provider: string
  providerSubject: string
  /** As read before the secret was checked. */
  credentialVersion: number
  /** Authentication method references, as IANA registers them. `mfa` among them is what makes a session multi-factor. */
  amr: string[]
}

export interface Tokens {
  accessToken: string
  expiresIn: number
  refreshToken: string
  refreshExpiresIn: number
  /** From a sign-in, and not from a refresh. */
  deviceToken?: string | undefined
}

/** A new session, or a challenge that must be answered with a second factor. */
export type Outcome = (IssuedSession & Pick<Tokens, 'deviceToken'>) | { challenge: string }

/** The only place where a successful sign-in, by any method, becomes a session. */
function createSessions({
  settings,
  identityDirectory,
  accounts,
  challenges,
  refreshRotation,
  audit,
  accessTokens,
  sessionStore,
  knownDevices,
  credentialChanges,
}: With<typeof NEEDS>) {
  credentialChanges.voids('sessions', (tx, { subjectId, kind, keepSession, binding }) =>
    sessionStore.revoke(tx, subjectId, kind, { ...binding, except: keepSession }),
  )

  return {
    async open(tx: Transaction, evidence: Evidence, origin: RequestOrigin): Promise<Outcome> {
      // A reset or a disable may have committed while the hash ran. One that comes later waits for this lock, and
      // then ends this session with the others.
      const account = await pipelined(
        identityDirectory.holdSubject(tx, evidence.subjectId),
        accounts.findThroughBinding(tx, evidence),
      )
      if (!account) throw refused('deleted')
      const signInStatus = signInStatusOf(account)
      if (signInStatus !== 'active') throw refused(signInStatus)
      if (account.credentialVersion !== evidence.credentialVersion) throw refused('credentials_changed')

      const assurance = evidence.amr.includes('mfa') ? 'multi_factor' : 'single_factor'
      if (account.totpOn && assurance === 'single_factor') {
        await audit.record(tx, { kind: 'second_factor_asked', subjectId: evidence.subjectId, origin })
        return { challenge: await challenges.issue(tx, evidence) }
      }
      const sessionId = randomUUID()
      const detail = { sessionId, provider: evidence.provider, assurance }
      const [issued, deviceToken] = await Promise.all([
        refreshRotation.begin(tx, { ...evidence, assurance }, origin, sessionId),
        knownDevices.remember(tx, evidence.subjectId, origin, sessionId),
        audit.record(tx, { kind: 'login_succeeded', subjectId: evidence.subjectId, detail, origin }),
      ])
      return { ...issued, deviceToken }
    },

    /**
     * Signs the access token, which never outlives its session, or throws `second_factor_required`. Call it after the
     * commit: throwing inside the transaction would roll back the challenge.
     */
    conclude(issued: Outcome): Tokens {
      if ('challenge' in issued)
        throw new Problem('second_factor_required', { members: { challenge: issued.challenge } })
      const expiresIn = Math.min(settings.accessTokenLifetime, issued.sessionExpiresIn)
      const claims = {
        sub: issued.subjectId,
        sid: issued.sessionId,
        auth_time: issued.authTime,
        provider: issued.provider,
        amr: issued.amr,
        assurance: issued.assurance,
        email: issued.email,
        email_verified: issued.emailVerified,
      }
      const accessToken = accessTokens.sign(claims, expiresIn)
      const { refreshToken, refreshExpiresIn, deviceToken } = issued
      return { accessToken, expiresIn, refreshToken, refreshExpiresIn, deviceToken }
    },
  }
}

export default decorator('sessions', NEEDS, createSessions)
