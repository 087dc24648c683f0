import { and, eq, getTableColumns, isNull, sql } from 'drizzle-orm'
import { opaque } from '../../../db/batch.ts'
import type { Executor, Transaction } from '../../../db/connection.ts'
import { statement } from '../../../db/statement.ts'
import { applications } from '../../../schema/applications.ts'
import { decorator } from '../../platform/decorator.ts'

declare module '../../platform/decorator.ts' {
  interface Decorators {
    applicationStore: ReturnType<typeof createApplicationStore>
  }
}

const NEEDS = [] as const

export type StoredApplication = typeof applications.$inferSelect
export type Algorithm = StoredApplication['idTokenAlg']
/** An active application, as requests see it. `oldSecretHash` is there only while that secret still works. */
export type Application = Omit<StoredApplication, 'status' | 'createdAt' | 'oldSecretExpiresAt'>

const { status: _, createdAt: __, oldSecretExpiresAt, oldSecretHash, ...plain } = getTableColumns(applications)
const COLUMNS = sql.raw(
  Object.entries(plain)
    .map(([field, { name }]) => `${name} as "${field}"`)
    .join(', '),
)

const findActive = statement<{ ids: readonly string[] }, Application>(
  (p) => sql`
    select ${COLUMNS}, case when ${oldSecretExpiresAt} > now() then ${oldSecretHash} end as "oldSecretHash"
    from ${applications} where id = any(${opaque(p.ids, 'text')}::text[]) and status = 'active'`,
)

function createApplicationStore() {
  return {
    /** One result for each id, in order. */
    async findActive(on: Executor, ids: readonly string[]): Promise<(Application | undefined)[]> {
      const found = await findActive(on, { ids: [...new Set(ids)] })
      return ids.map((id) => found.find((application) => application.id === id))
    },

    async publicRedirectUris(on: Executor): Promise<string[]> {
      const isPublic = and(isNull(applications.secretHash), eq(applications.status, 'active'))
      return (await on.select({ uris: applications.redirectUris }).from(applications).where(isPublic)).flatMap(
        ({ uris }) => uris,
      )
    },

    /** Undefined if the id or the name is taken. */
    async create(
      tx: Transaction,
      application: typeof applications.$inferInsert,
    ): Promise<StoredApplication | undefined> {
      return (await tx.insert(applications).values(application).onConflictDoNothing().returning())[0]
    },
  }
}

export default decorator('applicationStore', NEEDS, createApplicationStore)
