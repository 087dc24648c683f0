import { and, eq, gt, gte, lt, type SQL, sql } from 'drizzle-orm'
import type { Executor } from '../../db/connection.ts'
import { accounts } from '../../schema/accounts.ts'
import { subjects } from '../../schema/identity-directory.ts'
import { decorator } from '../platform/decorator.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    userSearch: ReturnType<typeof createUserSearch>
  }
}

export interface UserFilter {
  /** The start of the email address. */
  prefix?: string
  domain?: string
  disabled?: boolean
}

const LISTED = {
  id: subjects.id,
  email: accounts.email,
  emailVerified: accounts.emailVerified,
  status: subjects.status,
  version: subjects.version,
  createdAt: subjects.createdAt,
}

export type ListedUser = Pick<typeof subjects.$inferSelect, 'id' | 'status' | 'version' | 'createdAt'> &
  Pick<typeof accounts.$inferSelect, 'email' | 'emailVerified'>

/** Searches users. It offers only what an index can answer, so it cannot match the middle of an email address. */
function createUserSearch() {
  return {
    /** Sorted by email address. Disabled users are sorted by id instead, because their index is. */
    list(on: Executor, filter: UserFilter, after: string | undefined, limit: number): Promise<ListedUser[]> {
      const { prefix, domain, disabled } = filter
      const order = disabled ? subjects.id : accounts.email
      const conditions: (SQL | undefined)[] = [
        after === undefined ? undefined : gt(order, after),
        prefix ? and(gte(accounts.email, prefix), lt(accounts.email, `${prefix}\u{10ffff}`)) : undefined,
        domain ? sql`split_part(${accounts.email}, '@', 2) = ${domain}` : undefined,
        disabled ? sql`${subjects.status} = 'disabled'` : undefined,
      ]
      return on
        .select(LISTED)
        .from(accounts)
        .innerJoin(subjects, eq(subjects.id, accounts.subjectId))
        .where(and(...conditions))
        .orderBy(order)
        .limit(limit)
    },
  }
}

export default decorator('userSearch', [], createUserSearch)
