import type { Transaction } from '../../db/connection.ts'
import { decorator, type With } from '../platform/decorator.ts'
import type { Actor } from '../platform/request-origin.ts'
import type { Subject } from './directory-store.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    deletion: ReturnType<typeof createDeletion>
  }
}

const NEEDS = ['identityDirectory', 'accounts', 'audit', 'credentialChanges', 'registry'] as const

function createDeletion({ identityDirectory, accounts, credentialChanges, registry, audit }: With<typeof NEEDS>) {
  return {
    /**
     * Removes all that is personal. The subject, its bindings and its events stay, and they hold only the id: that is
     * what keeps the id from ever being used again. The caller holds the subject's lock.
     */
    async erase(tx: Transaction, subject: Subject, by?: Actor): Promise<Subject> {
      const subjectId = subject.id
      const deleted = await identityDirectory.updateSubject(tx, subject, 'deleted')
      await credentialChanges.apply(tx, { kind: 'subject_deleted', subjectId })
      await accounts.remove(tx, subjectId)
      for (const erase of registry.erasers) await erase(tx, subjectId)
      await audit.record(tx, { kind: 'subject_deleted', subjectId, ...by })
      return deleted
    },
  }
}

export default decorator('deletion', NEEDS, createDeletion)
