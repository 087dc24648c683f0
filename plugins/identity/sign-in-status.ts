import { type SQL, type SQLWrapper, sql } from 'drizzle-orm'
import { bindings } from '../../schema/identity-directory.ts'
import { Problem } from '../platform/errors.ts'

/** Whether a subject may sign in through a binding, or else why not. */
export type SignInStatus = 'active' | 'disabled' | 'deleted' | 'binding_revoked'

/** A subject's status and a binding's state, as stored. */
export interface StatusRow {
  status: string | null
  state: string | null
}

/**
 * The subquery that resolves a binding, for every statement that joins one. It takes the newest version and leaves
 * the state to be tested afterwards: filtering on the state first would find an older version that is still active.
 */
export function newestBinding(provider: SQLWrapper, providerSubject: SQLWrapper): SQL {
  return sql`(
    select subject_id, state from ${bindings}
    where provider = ${provider} and provider_subject = ${providerSubject}
    order by version desc limit 1)`
}

/** The state of a binding for one subject. A binding that now belongs to another subject counts as revoked. */
export function bindingState(provider: SQLWrapper, providerSubject: SQLWrapper, subjectId: SQLWrapper): SQL {
  return sql`(
    select case when b.subject_id = ${subjectId} then b.state else 'revoked' end
    from ${newestBinding(provider, providerSubject)} b)`
}

/** Anything but the known values means damaged data, which fails closed. */
export function signInStatusOf({ status, state }: StatusRow): SignInStatus {
  if (state === 'active' || state === 'revoked') {
    if (status === 'disabled' || status === 'deleted') return status
    if (status === 'active') return state === 'active' ? 'active' : 'binding_revoked'
  }
  throw new Problem('unavailable', {
    reason: `damaged identity data: subject status ${status}, binding state ${state}`,
  })
}

export function isActive(row: StatusRow | undefined): boolean {
  return row !== undefined && signInStatusOf(row) === 'active'
}
