import { EVENT_KINDS, type EventKind, type StoredEvent } from '../audit/audit-store.ts'
import type { Binding, BindingKey } from '../identity/directory-store.ts'
import type { UnsentMail } from '../mail/outbox-store.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { badField, Problem } from '../platform/errors.ts'
import type { Actor } from '../platform/request-origin.ts'
import { parseInstant } from './instant.ts'
import { type Paging, page } from './paging.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    adminQueries: ReturnType<typeof createAdminQueries>
  }
}

const NEEDS = ['db', 'audit', 'identityDirectory', 'outbox', 'userLookup'] as const

export type EventView = Omit<StoredEvent, 'at'> & { at: string }
export type BindingView = Omit<Binding, 'createdAt'> & { createdAt: string }
export type MailView = Omit<UnsentMail, 'createdAt'> & { createdAt: string }

export interface EventQuery extends Paging {
  /** A subject's id, or a user's address or username. */
  subject?: string
  kind?: string
  since?: string
  until?: string
}

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i

export function viewBinding(binding: Binding): BindingView {
  return { ...binding, createdAt: binding.createdAt.toISOString() }
}

/** What operators look up besides users: audit events, bindings and unsent mail. */
function createAdminQueries({ db, audit, identityDirectory, outbox, userLookup }: With<typeof NEEDS>) {
  return {
    /** Newest first. */
    async events(query: EventQuery): Promise<{ events: EventView[]; next: string | null }> {
      const { subject, kind, since, until } = query
      if (kind && !EVENT_KINDS.includes(kind as EventKind)) {
        throw badField('invalid_request', 'kind', `must be one of ${EVENT_KINDS.join(', ')}`)
      }
      const filter = {
        kind,
        subjectId: subject ? (await userLookup.subjectOf(subject, 'subject')).id : undefined,
        since: since ? parseInstant(since, 'since') : undefined,
        until: until ? parseInstant(until, 'until') : undefined,
      }
      const key = { of: (event: StoredEvent) => String(event.id), shape: /^\d{1,15}$/ }
      const { rows, next } = await page(query, key, (after, limit) => audit.list(db.pool, filter, after, limit))
      return { events: rows.map((event) => ({ ...event, at: event.at.toISOString() })), next }
    },

    /** The newest version of each binding of a subject. */
    async bindingsOf(subjectId: string): Promise<BindingView[]> {
      return (await identityDirectory.bindingsOf(db.pool, subjectId)).map(viewBinding)
    },

    /** Every version of one binding, newest first. */
    async bindingHistory(key: BindingKey): Promise<BindingView[]> {
      const history = await identityDirectory.bindingHistory(db.pool, key)
      if (history.length === 0) throw new Problem('not_found', { detail: 'There is no such binding.' })
      return history.map(viewBinding)
    },

    async mail(
      query: Paging & { state?: 'pending' | 'failed'; subjectId?: string },
    ): Promise<{ mail: MailView[]; next: string | null }> {
      const key = { of: (mail: UnsentMail) => mail.id, shape: UUID }
      const { rows, next } = await page(query, key, (after, limit) => outbox.listUnsent(db.pool, query, after, limit))
      return { mail: rows.map((mail) => ({ ...mail, createdAt: mail.createdAt.toISOString() })), next }
    },

    /** Queues one unsent mail for now or, with no id, all that have failed. Returns how many. */
    async retryMail(id: string | undefined, by: Actor): Promise<number> {
      if (id !== undefined && !UUID.test(id)) throw badField('invalid_request', 'id', 'must be the id of a mail')
      return db.transaction(async (tx) => {
        const count = await outbox.retry(tx, id)
        if (count === 0 && id) throw new Problem('not_found', { detail: 'No unsent mail has that id.' })
        if (count > 0) await audit.record(tx, { kind: 'mail_retried', detail: id ? { mailId: id } : { count }, ...by })
        return count
      })
    },
  }
}

export default decorator('adminQueries', NEEDS, createAdminQueries)
