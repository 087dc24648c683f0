import { randomUUID } from 'node:crypto'
import { sql } from 'drizzle-orm'
import { opaque } from '../../../db/batch.ts'
import type { Executor, Transaction } from '../../../db/connection.ts'
import { fromNow, statement } from '../../../db/statement.ts'
import { applications } from '../../../schema/applications.ts'
import { outbox } from '../../../schema/outbox.ts'
import { mailContext } from '../../mail/outbox-store.ts'
import { decorator, type With } from '../../platform/decorator.ts'
import type { EndedSession } from '../../sessions/session-store.ts'
import type { Algorithm } from '../applications/application-store.ts'

declare module '../../platform/decorator.ts' {
  interface Decorators {
    noticeStore: ReturnType<typeof createNoticeStore>
  }
}

const NEEDS = ['keys'] as const

interface Receiver {
  uri: string | null
  alg: Algorithm
}

export interface Notice extends Receiver {
  sub: string
  sid: string
}

export interface QueuedNotice {
  id: string
  appId: string
  attempts: number
  /** In seconds. */
  age: number
  sealed: Uint8Array
  /** The application's settings as they are now. Both are null if it has been deleted. */
  uri: string | null
  alg: Algorithm | null
}

/** Disabling an application ends all of its sessions at once, so their notices are written in batches. */
const BATCH = 1000

const receivers = statement<{ ids: string[] }, Receiver & { appId: string }>(
  (p) => sql`
    select id as "appId", backchannel_logout_uri as uri, id_token_alg as alg from ${applications}
    where id = any(${opaque(p.ids, 'text')}::text[]) and backchannel_logout_uri is not null`,
)

// The rows name no subject, because deleting a user discards the rows that do.
const enqueue = statement<{ appId: string; ids: string[]; sealed: Buffer[] }>(
  (p) => sql`
    insert into ${outbox} (id, kind, app_id, sealed)
    select id, 'logout_notice', ${p.appId}::text, sealed
    from unnest(${opaque(p.ids, 'uuid')}, ${opaque(p.sealed, 'bytea')}) as notice (id, sealed)`,
)

// `waiting` steps through the index from one application to the next, without reading the backlog of each.
const claim = statement<{ sending: string[]; each: number; lease: number }, QueuedNotice>(
  (p) => sql`
    with recursive waiting (app) as (
      select min(app_id) from ${outbox} where state = 'pending' and app_id is not null
      union all
      select (select min(app_id) from ${outbox} where state = 'pending' and app_id > app) from waiting where app is not null
    ), leased as (
      update ${outbox} set due_at = ${fromNow(p.lease)}, attempts = attempts + 1
      where id = any(array(
        select due.id from waiting, lateral (
          select id from ${outbox} where state = 'pending' and app_id = app and due_at <= now() order by due_at
          limit ${p.each}::int - cardinality(array_positions(${opaque(p.sending, 'text')}::text[], app))
          for update skip locked
        ) due
      ))
      returning *
    )
    select n.id, n.app_id as "appId", n.attempts, n.sealed, date_part('epoch', now() - n.created_at) as age,
      a.backchannel_logout_uri as uri, a.id_token_alg as alg
    from leased n left join ${applications} a on a.id = n.app_id`,
)

/** The logout notices in the outbox. */
function createNoticeStore({ keys }: With<typeof NEEDS>) {
  return {
    /** Queues a notice for each session whose application takes them. Returns whether there was any. */
    async enqueue(tx: Transaction, ended: EndedSession[]): Promise<boolean> {
      const appIds = [...new Set(ended.flatMap(({ appId }) => appId ?? []))]
      const found = appIds.length > 0 ? await receivers(tx, { ids: appIds }) : []
      for (const { appId, ...receiver } of found) {
        const theirs = ended.filter((session) => session.appId === appId)
        while (theirs.length > 0) {
          const rows = theirs.splice(-BATCH).map(({ id: sid, subjectId: sub }) => {
            const id = randomUUID()
            const notice: Notice = { ...receiver, sub, sid }
            return { id, sealed: keys.seal(mailContext(id), Buffer.from(JSON.stringify(notice))) }
          })
          await enqueue(tx, { appId, ids: rows.map(({ id }) => id), sealed: rows.map(({ sealed }) => sealed) })
        }
      }
      return found.length > 0
    },

    /** Leases due notices, until each application has `each` of them under way with those in `sending`. */
    claim: (on: Executor, sending: QueuedNotice[], each: number, lease: number): Promise<QueuedNotice[]> =>
      claim(on, { sending: sending.map(({ appId }) => appId), each, lease }),

    /** A notice goes to the application's present address or, if it has been deleted, to the one that it had. */
    open({ id, sealed, uri, alg }: QueuedNotice): Notice {
      const queued: Notice = JSON.parse(keys.unseal(mailContext(id), Buffer.from(sealed)).toString())
      return alg ? { ...queued, uri, alg } : queued
    },
  }
}

export default decorator('noticeStore', NEEDS, createNoticeStore)
