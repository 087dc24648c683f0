import { randomUUID } from 'node:crypto'
import { decorator, type With } from '../../platform/decorator.ts'
import { toProblem } from '../../platform/errors.ts'
import type { Notice, QueuedNotice } from './notice-store.ts'
import { type Failure, postLogoutToken } from './post.ts'

declare module '../../platform/decorator.ts' {
  interface Decorators {
    logoutNotices: ReturnType<typeof createLogoutNotices>
  }
}

const NEEDS = ['settings', 'db', 'outbox', 'dispatcher', 'noticeStore', 'sessionStore', 'keyRing', 'audit'] as const

/** How many requests a replica has open to one application. Each has its own, so a dead one holds up no other. */
const CONNECTIONS = 8
/** In seconds. The lease outlasts the request's timeout, so it needs no renewal. */
const LEASE = 15
const MAX_BACK_OFF = 300
const MAX_AGE = 86_400
const TOKEN_LIFETIME = 120

const EVENTS = { 'http://schemas.openid.net/event/backchannel-logout': {} }

/** OpenID Connect Back-Channel Logout: tells an application that one of its sessions has ended. */
function createLogoutNotices(app: With<typeof NEEDS>) {
  const { settings, db, outbox, dispatcher, noticeStore, sessionStore, keyRing, audit, log } = app

  /** Every attempt signs a new token, so that a late one is neither expired nor taken for a replay. */
  async function send(aud: string, { uri, alg, sub, sid }: Notice, signal: AbortSignal): Promise<Failure | undefined> {
    // The operator has removed the address since the notice was queued.
    if (!uri) return undefined
    const iat = Math.floor(Date.now() / 1000)
    const claims = { iss: settings.publicUrl, aud, sub, sid, iat, exp: iat + TOKEN_LIFETIME, jti: randomUUID() }
    return postLogoutToken(uri, await keyRing.sign(alg, 'logout+jwt', { ...claims, events: EVENTS }), signal)
  }

  async function deliver(queued: QueuedNotice, signal: AbortSignal): Promise<void> {
    const { id, appId: clientId, attempts, age } = queued
    let notice: Notice | undefined
    let failure: Failure | undefined
    try {
      notice = noticeStore.open(queued)
      failure = await send(clientId, notice, signal)
    } catch (error) {
      failure = { reason: toProblem(error).reason ?? 'error' }
    }
    if (!failure) return outbox.markSent(db.pool, id)

    const { reason, final } = failure
    const detail = { clientId, ...(notice && { sessionId: notice.sid }) }
    if (!final && (age < MAX_AGE || signal.aborted)) {
      log.warn({ ...detail, attempts, reason }, 'A logout notice was not delivered; it will be tried again.')
      return db.transaction((tx) => outbox.postpone(tx, id, Math.min(2 ** (attempts - 1), MAX_BACK_OFF), reason))
    }
    log.error({ ...detail, attempts, reason }, 'A logout notice was not delivered, and is no longer tried.')
    await db.transaction(async (tx) => {
      await outbox.markFailed(tx, id, reason)
      await audit.record(tx, { kind: 'logout_notice_failed', subjectId: notice?.sub, reason, detail })
    })
  }

  const job = dispatcher.lane<QueuedNotice>('notices', deliver, (sending) =>
    noticeStore.claim(db.pool, sending, CONNECTIONS, LEASE),
  )

  sessionStore.onEnd(async (tx, ended) => {
    if (await noticeStore.enqueue(tx, ended)) db.afterCommit(tx, job.wake)
  })

  return {
    /** Tries all the notices that are due. */
    flush: job.run,
  }
}

export default decorator('logoutNotices', NEEDS, createLogoutNotices)
