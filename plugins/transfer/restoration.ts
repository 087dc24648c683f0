import type { Transaction } from '../../db/connection.ts'
import type { Subject } from '../identity/directory-store.ts'
import { decorator, type With } from '../platform/decorator.ts'
import type { Actor } from '../platform/request-origin.ts'
import type { SectionBlock, SubjectRecord } from './keyturn/export-format.ts'
import type { RecordOutcome } from './sections.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    restoration: ReturnType<typeof createRestoration>
  }
}

const NEEDS = [
  'db',
  'identityDirectory',
  'snapshots',
  'serviceClients',
  'exportSections',
  'bulkMemberships',
  'roleStore',
  'audit',
] as const

export type Restored = 'imported' | 'unchanged' | { code: string; detail: string }

/** The part of an import that only Keyturn's own export has: sections, service subjects and the legacy subject. */
function createRestoration(app: With<typeof NEEDS>) {
  const { db, identityDirectory, snapshots, serviceClients, exportSections, bulkMemberships, roleStore, audit } = app

  async function grant(tx: Transaction, { id, roles, groups }: SubjectRecord, by: Actor): Promise<void> {
    const [ids] = await bulkMemberships.resolve(tx, [{ roles, groups, native: true }], { from: 'keyturn', by })
    if (ids) await roleStore.setMemberships(tx, id, ids)
  }

  /** Whether the subject's roles or groups were ever set in this database. */
  async function everGranted(tx: Transaction, subjectId: string): Promise<boolean> {
    for (const kind of ['user_imported', 'role_granted', 'member_added'])
      if ((await audit.list(tx, { subjectId, kind }, undefined, 1)).length > 0) return true
    return false
  }

  async function service(tx: Transaction, record: SubjectRecord, by: Actor, dryRun: boolean): Promise<Restored> {
    const { id, service: account } = record
    const present = await identityDirectory.findSubject(tx, id)
    if (present) return present.type === 'service' ? 'unchanged' : { code: 'id_taken', detail: 'A user has this id.' }
    if (account && (await serviceClients.list(tx, account.name)).length > 0)
      return { code: 'name_taken', detail: 'Another service account has this name.' }
    if (dryRun) return 'imported'
    await snapshots.restoreService(tx, record)
    await grant(tx, record, by)
    const detail = { from: 'keyturn', scope: account?.scopes.join(' ') ?? '' }
    await audit.record(tx, { kind: 'service_account_created', subjectId: id, detail, ...by })
    return 'imported'
  }

  /**
   * Every database already has the legacy panel's subject, so this only carries over a disabled or deleted status,
   * revoked bindings and memberships. Whichever of these was ever changed in this database stays as it is.
   */
  async function legacy(tx: Transaction, record: SubjectRecord, by: Actor, dryRun: boolean): Promise<Restored> {
    const subject = (await identityDirectory.lockSubject(tx, record.id)) as Subject
    const subjectId = subject.id
    let changed = Boolean(record.roles ?? record.groups) && !(await everGranted(tx, subjectId))
    if (changed && !dryRun) {
      await grant(tx, record, by)
      await audit.record(tx, { kind: 'user_imported', subjectId, detail: { from: 'keyturn' }, ...by })
    }
    for (const { state, ...key } of record.bindings) {
      const [newest] = await identityDirectory.bindingHistory(tx, key)
      if (state === 'active' || newest?.version !== 1) continue
      changed = true
      if (dryRun) continue
      await identityDirectory.appendBinding(tx, { ...key, subjectId, state, version: 2 })
      await audit.record(tx, {
        kind: 'binding_revoked',
        subjectId,
        detail: { provider: key.provider, version: 2 },
        ...by,
      })
    }
    if (record.status === 'active' || subject.version !== 1) return changed ? 'imported' : 'unchanged'
    if (dryRun) return 'imported'
    await identityDirectory.updateSubject(tx, subject, record.status)
    await audit.record(tx, {
      kind: record.status === 'deleted' ? 'subject_deleted' : 'subject_disabled',
      subjectId,
      ...by,
    })
    return 'imported'
  }

  return {
    async restoreSection({ name, records }: SectionBlock, by: Actor, dryRun: boolean): Promise<RecordOutcome[]> {
      const section = exportSections.get(name)
      if (section) return db.transaction((tx) => section.restore(tx, records, { by, dryRun }))
      const detail = 'This release does not know this part of the export. Upgrade Keyturn, and import again.'
      return [{ outcome: 'rejected', remark: { who: name, code: 'unknown_section', detail } }]
    },

    restore(record: SubjectRecord, by: Actor, dryRun: boolean): Promise<Restored> {
      return db.transaction((tx) => (record.type === 'service' ? service : legacy)(tx, record, by, dryRun))
    },
  }
}

export default decorator('restoration', NEEDS, createRestoration)
