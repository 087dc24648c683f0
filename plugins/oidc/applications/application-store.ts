import { and, desc, eq, getTableColumns, isNull, or, sql } from 'drizzle-orm'
import type { PgUpdateSetSource } from 'drizzle-orm/pg-core'
import { opaque } from '../../../db/batch.ts'
import type { Executor, Transaction } from '../../../db/connection.ts'
import { fromNow, statement } from '../../../db/statement.ts'
import { applications } from '../../../schema/applications.ts'
import { decorator } from '../../platform/decorator.ts'

declare module '../../platform/decorator.ts' {
  interface Decorators {
    applicationStore: ReturnType<typeof createApplicationStore>
  }
}

const NEEDS = [] as const

export type StoredApplication = typeof applications.$inferSelect
export type ListedApplication = StoredApplication & { oldSecretWorks: boolean | null }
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

const APPLICATIONS_LOCK = 0x61707073

const listing = (on: Executor) =>
  on
    .select({ ...getTableColumns(applications), oldSecretWorks: sql<boolean | null>`${oldSecretExpiresAt} > now()` })
    .from(applications)

function createApplicationStore() {
  async function update(tx: Transaction, id: string, changes: PgUpdateSetSource<typeof applications>): Promise<void> {
    const version = sql`${applications.version} + 1`
    await tx
      .update(applications)
      .set({ ...changes, version })
      .where(eq(applications.id, id))
  }

  return {
    update,

    /** Makes changes to applications wait for each other. Take it before the lock on roles. */
    async lock(tx: Transaction): Promise<void> {
      await tx.execute(sql`select pg_advisory_xact_lock(${APPLICATIONS_LOCK}::bigint)`)
    },

    list: async (on: Executor): Promise<ListedApplication[]> => listing(on).orderBy(applications.name),

    /** Whatever its status. If one application's id is another's name, the id wins. */
    async find(on: Executor, nameOrId: string): Promise<ListedApplication | undefined> {
      const hasId = eq(applications.id, nameOrId)
      const hasName = eq(applications.name, nameOrId.trim().normalize('NFC'))
      return (await listing(on).where(or(hasId, hasName)).orderBy(desc(hasId)))[0]
    },

    /** The current secret works for `overlap` more seconds. */
    replaceSecret(tx: Transaction, id: string, secretHash: string, overlap: number): Promise<void> {
      return update(tx, id, {
        secretHash,
        oldSecretHash: overlap > 0 ? sql`${applications.secretHash}` : null,
        oldSecretExpiresAt: overlap > 0 ? fromNow(overlap) : null,
      })
    },

    async delete(tx: Transaction, id: string): Promise<void> {
      await tx.delete(applications).where(eq(applications.id, id))
    },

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
