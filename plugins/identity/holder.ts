import { type SQL, sql } from 'drizzle-orm'
import { accounts } from '../../schema/accounts.ts'
import { subjects } from '../../schema/identity-directory.ts'
import { roleRevision } from '../../schema/roles.ts'

/** What the role catalogue needs to work out a subject's roles and groups. */
export interface Memberships {
  /** The ids of the subject's roles and then of its groups, as in `{1,2}{3}`. */
  memberships: string
  revision: string
}

/** The columns of `Memberships`, from a subject `u`. */
export const MEMBERSHIPS = sql`
  u.role_ids::text || u.group_ids::text as memberships, (select revision from ${roleRevision}) as revision`

/** What tokens and live checks say about the user who holds a session. */
export interface Holder extends Memberships {
  email: string | null
  emailVerified: boolean
  username: string | null
  /** The full name or, without one, the given and family names together. */
  name: string | null
  requireMultiFactor: boolean
}

/** The columns of `Holder`, from the tables of `holderOf`. */
export const HOLDER = sql`
  a.email, a.email_verified as "emailVerified", a.username, a.require_multi_factor as "requireMultiFactor",
  coalesce(a.name, nullif(concat_ws(' ', a.given_name, a.family_name), '')) as name, ${MEMBERSHIPS}`

/** The subject `u` and its account `a`. `offset 0` keeps each an index lookup, where a join could be planned as a scan. */
export const holderOf = (subjectId: SQL): SQL => sql`
  lateral (select status, role_ids, group_ids from ${subjects} where id = ${subjectId} offset 0) u,
  lateral (select * from ${accounts} where subject_id = ${subjectId} offset 0) a`
