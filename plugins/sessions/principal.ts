import { badField, because, Problem } from '../platform/errors.ts'

export type Assurance = 'single_factor' | 'multi_factor' | 'service'

/** Who is calling. What they may do is the application's business, keyed by `subject.id`. */
export interface Principal {
  subject: { type: 'user' | 'service'; id: string }
  provider: string
  /** Fixed by the evidence shown when the session began. */
  assurance: Assurance
  /** The same for every token of one session. It is no secret. */
  authenticationId: string
  /** ISO 8601. */
  authenticatedAt: string
  /** ISO 8601: when the token that was shown expires. */
  expiresAt: string
  /** Null if the account has none. Trust it only if `emailVerified` is true. */
  email: string | null
  emailVerified: boolean
  username: string | null
  name: string | null
  /** Held directly or through a group. */
  roles: readonly string[]
  groups: readonly string[]
  /** From the verifier alone: the lists that were too long for the token, and are empty here for that reason. */
  claimsOmitted?: string[]
  /** For an application's token: the application's client id. */
  clientId?: string
  /** For services and applications alone: the scopes of the token that was shown. */
  scopes?: string[]
}

const CALLER_KINDS = ['user', 'service', 'legacy'] as const
export type CallerKind = (typeof CALLER_KINDS)[number]

export const LEGACY_PROVIDER = 'legacy_panel'
export const SERVICE_PROVIDER = 'client_credentials'

export interface Admission {
  /** The kinds of caller to admit, in place of the default: native users alone. */
  allow?: readonly CallerKind[]
  /** `multi_factor` admits only sessions that began with a second factor. */
  assurance?: 'single_factor' | 'multi_factor'
  /** Admits only callers that hold this role. */
  role?: string
  /** Admits the tokens that were issued for this audience, such as an application's, in place of Keyturn's own. */
  audience?: string
}

/** The part of a principal that is not about its session, for one that has no profile and no roles. */
export const NO_PROFILE = {
  email: null,
  emailVerified: false,
  username: null,
  name: null,
  roles: [],
  groups: [],
} as const

/**
 * Validates requirements that were not type-checked. A misspelt one is an error, since ignoring it would let more
 * callers in.
 */
export function checkAdmission(admission: {
  allow?: unknown
  assurance?: unknown
  role?: unknown
  audience?: unknown
}): Admission {
  const { allow, assurance, role, audience, ...unknown } = admission
  const [stray] = Object.keys(unknown)
  if (stray) throw badField('invalid_request', stray, 'is not one of allow, assurance, role and audience')
  if (allow !== undefined && !(Array.isArray(allow) && allow.every((kind) => CALLER_KINDS.includes(kind)))) {
    throw badField('invalid_request', 'allow', `must list some of ${CALLER_KINDS.join(', ')}`)
  }
  if (assurance !== undefined && assurance !== 'single_factor' && assurance !== 'multi_factor') {
    throw badField('invalid_request', 'assurance', 'must be single_factor or multi_factor')
  }
  if (role !== undefined && (typeof role !== 'string' || !role))
    throw badField('invalid_request', 'role', 'must name one role')
  if (audience !== undefined && (typeof audience !== 'string' || !audience))
    throw badField('invalid_request', 'audience', 'must name one audience')
  return { allow, assurance, audience, role: role?.normalize('NFC') }
}

/** The one rule for who gets in, wherever a token is checked. */
export function admit(
  principal: Principal,
  { allow = ['user'], assurance = 'single_factor', role }: Admission,
): Principal {
  const kind = principal.provider === LEGACY_PROVIDER ? 'legacy' : principal.subject.type
  if (!allow.includes(kind)) throw new Problem('forbidden')
  if (assurance === 'multi_factor' && principal.assurance !== 'multi_factor') {
    throw new Problem('insufficient_assurance')
  }
  if (role !== undefined && !principal.roles.includes(role)) {
    throw principal.claimsOmitted?.includes('roles') ? because('missing_role', 'omitted') : new Problem('missing_role')
  }
  return principal
}
