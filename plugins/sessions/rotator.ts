import { batched } from '../../db/batch.ts'
import type { Transaction } from '../../db/connection.ts'
import type { With } from '../platform/decorator.ts'
import { toProblem } from '../platform/errors.ts'
import type { RequestOrigin } from '../platform/request-origin.ts'
import type { Rotated, TokenState } from './refresh-statements.ts'
import type { Pair, RefreshRotation } from './refresh-token-store.ts'

/** On average a session is pruned once in so many refreshes, or in so many seconds if that takes longer. */
const PRUNE_EVERY = { refreshes: 32, seconds: 30 }

/** Rotates one kind of refresh token and ends its sessions, without ever holding up other sessions. */
export function createRotator(
  { db, sessionStore, audit, log }: With<['db', 'sessionStore', 'audit']>,
  refreshRotation: RefreshRotation,
) {
  const rotateWithOthers = batched((pairs: readonly Pair[]) => refreshRotation.rotateMany(db.pool, pairs))

  /** Runs a transaction that changes one session. It joins the queue only if the session's row is locked. */
  async function changeSession<Result>(id: string, work: (tx: Transaction) => Promise<Result>): Promise<Result> {
    const done = await db.transaction(async (tx) => (await sessionStore.tryLock(tx, id)) && { result: await work(tx) })
    return done ? done.result : sessionStore.queued(id, () => db.transaction(work))
  }

  /**
   * Rotates a token that the batch skipped: its session was locked, or it is a plain token that decodes to a wrong
   * session id.
   */
  async function rotateAlone(token: string, retryKey: string | undefined): Promise<Rotated | undefined> {
    const shown = await refreshRotation.inspect(db.pool, token)
    if (!shown || shown.sessionEnded || shown.rotatedAgo !== null) return undefined
    const child = refreshRotation.childOf(token, retryKey, shown.sessionId)
    return changeSession(shown.sessionId, (tx) => refreshRotation.rotate(tx, token, child))
  }

  /**
   * Prunes at random, so that no counter is needed. A failure is only logged: the token is rotated, and the caller
   * needs its child.
   */
  async function pruneSometimes({ sessionId, idle }: Rotated): Promise<void> {
    if (Math.random() >= Math.min(1 / PRUNE_EVERY.refreshes, idle / PRUNE_EVERY.seconds)) return
    await refreshRotation.prune(db.pool, sessionId).catch((error: unknown) => {
      log.warn({ sessionId, reason: toProblem(error).reason }, 'Old refresh tokens could not be deleted.')
    })
  }

  /** However many requests race here, one revokes the session, and only that one records the event. */
  function end(
    token: Pick<TokenState, 'subjectId' | 'sessionId'>,
    kind: 'logout' | 'application_ended' | 'code_reuse_detected' | 'sessions_ended' | 'refresh_reuse_detected',
    origin: RequestOrigin,
    heir?: string,
  ): Promise<boolean> {
    const { subjectId, sessionId } = token
    return changeSession(sessionId, async (tx) => {
      if ((await sessionStore.revoke(tx, subjectId, kind, { id: sessionId, heir })) === 0) return false
      await audit.record(tx, { kind, subjectId, detail: { sessionId }, origin })
      return true
    })
  }

  /** Undefined if the token did not rotate: it was spent already, or its session is over. */
  async function advance(token: string, retryKey: string | undefined): Promise<Rotated | undefined> {
    const child = refreshRotation.childOf(token, retryKey)
    const rotated = (await rotateWithOthers({ token, child })) ?? (await rotateAlone(token, retryKey))
    if (rotated) await pruneSometimes(rotated)
    return rotated
  }

  return { advance, end }
}
