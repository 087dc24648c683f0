import { and, eq, inArray, sql } from 'drizzle-orm'
import type { Transaction } from '../../db/connection.ts'
import { applications, consents } from '../../schema/applications.ts'
import { auditEvents } from '../../schema/audit.ts'
import { subjects } from '../../schema/identity-directory.ts'
import { decorator } from '../platform/decorator.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    bulkConsents: ReturnType<typeof createBulkConsents>
  }
}

export type Consent = typeof consents.$inferSelect
type Parties = { subjectId: string | null; appId: string }

/** `settled`: it is here, or was withdrawn or deleted here. `orphan`: its user or application has never been here. */
type State = 'new' | 'settled' | 'orphan'

const keyOf = ({ subjectId, appId }: Parties): string => `${appId} ${subjectId}`
const clientId = sql<string>`${auditEvents.detail} ->> 'clientId'`

/** Reads and writes consents for the export. The audit trail tells what was removed here, and must not come back. */
function createBulkConsents() {
  async function deletedApplications(tx: Transaction): Promise<Set<string>> {
    const events = await tx.select({ clientId }).from(auditEvents).where(eq(auditEvents.kind, 'application_deleted'))
    return new Set(events.map((event) => event.clientId))
  }

  return {
    deletedApplications,

    all: async (tx: Transaction): Promise<Consent[]> =>
      tx.select().from(consents).orderBy(consents.subjectId, consents.appId),

    async states(tx: Transaction, wanted: Pick<Consent, keyof Parties>[]) {
      const ids = wanted.map(({ subjectId }) => subjectId)
      const users = await tx
        .select({ id: subjects.id, status: subjects.status })
        .from(subjects)
        .where(and(inArray(subjects.id, ids), eq(subjects.type, 'user')))
      const given = await tx.select().from(consents).where(inArray(consents.subjectId, ids))
      const withdrawn = await tx
        .select({ subjectId: auditEvents.subjectId, appId: clientId })
        .from(auditEvents)
        .where(and(eq(auditEvents.kind, 'application_ended'), inArray(auditEvents.subjectId, ids)))
      const settled = new Set([...given, ...withdrawn].map(keyOf))
      const statuses = new Map(users.map(({ id, status }) => [id, status]))
      const present = new Set((await tx.select({ id: applications.id }).from(applications)).map(({ id }) => id))
      const deleted = await deletedApplications(tx)
      return (consent: Pick<Consent, keyof Parties>): State => {
        const status = statuses.get(consent.subjectId)
        if (settled.has(keyOf(consent)) || status === 'deleted' || deleted.has(consent.appId)) return 'settled'
        return status && present.has(consent.appId) ? 'new' : 'orphan'
      }
    },

    async add(tx: Transaction, rows: Consent[]): Promise<void> {
      if (rows.length > 0) await tx.insert(consents).values(rows).onConflictDoNothing()
    },
  }
}

export default decorator('bulkConsents', [], createBulkConsents)
