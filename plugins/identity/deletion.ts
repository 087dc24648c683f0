import type { Transaction } from '../../db/connection.ts'
import { type App, decorator } from '../platform/decorator.ts'
import type { Actor } from '../platform/request-origin.ts'
import type { Subject } from './directory-store.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    deletion: ReturnType<typeof createDeletion>
  }
}

function createDeletion({ identityDirectory, accounts, sessionStore, credentialChanges, outbox, audit }: App) {
  return {
    /**
     * Removes all that is personal. The subject, its bindings and its events stay, and they hold only the id: that is
     * what keeps the id from ever being used again. The caller holds the subject's lock.
     */
    async erase(tx: Transaction, subject: Subject, by?: Actor): Promise<Subject> {
      const subjectId = subject.id
      const deleted = await identityDirectory.updateSubject(tx, subject, 'deleted')
      await credentialChanges.apply(tx, { kind: 'subject_deleted', subjectId })
      await sessionStore.forgetOrigins(tx, subjectId)
      await accounts.remove(tx, subjectId)
      await outbox.discard(tx, subjectId)
      await audit.forgetOrigins(tx, subjectId)
      await audit.record(tx, { kind: 'subject_deleted', subjectId, ...by })
      return deleted
    },
  }
}

export default decorator(
  'deletion',
  ['identityDirectory', 'accounts', 'sessionStore', 'outbox', 'audit', 'credentialChanges'],
  createDeletion,
)
