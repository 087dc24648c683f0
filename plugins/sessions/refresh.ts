import { batched } from '../../db/batch.ts'
import type { Transaction } from '../../db/connection.ts'
import { signInStatusOf } from '../identity/sign-in-status.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { Problem, toProblem } from '../platform/errors.ts'
import type { RequestOrigin } from '../platform/request-origin.ts'
import type { Tokens } from './gate.ts'
import type { IssuedSession, Rotated, TokenState } from './refresh-statements.ts'
import { LATE_RETRY, type Pair } from './refresh-token-store.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    refresh: ReturnType<typeof createRefresh>
  }
}

const NEEDS = ['db', 'refreshRotation', 'sessionStore', 'audit', 'sessions'] as const

/** On average a session is pruned once in so many refreshes, or in so many seconds if that takes longer. */
const PRUNE_EVERY = { refreshes: 32, seconds: 30 }

function createRefresh({ db, refreshRotation, sessionStore, audit, sessions, log }: With<typeof NEEDS>) {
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
    kind: 'logout' | 'sessions_ended' | 'refresh_reuse_detected',
    origin: RequestOrigin,
  ): Promise<boolean> {
    const { subjectId, sessionId } = token
    return changeSession(sessionId, async (tx) => {
      if ((await sessionStore.revoke(tx, subjectId, kind, { id: sessionId })) === 0) return false
      await audit.record(tx, { kind, subjectId, detail: { sessionId }, origin })
      return true
    })
  }

  /**
   * Handles a token that did not rotate. A retry gets its child again, a replay ends the session, and anything else is
   * refused.
   */
  async function explain(token: string, retryKey: string | undefined, origin: RequestOrigin): Promise<IssuedSession> {
    const shown = await refreshRotation.trace(db.pool, token)
    if (!shown || shown.sessionEnded || signInStatusOf(shown) !== 'active' || shown.rotatedAgo === null) {
      throw new Problem('invalid_refresh_token')
    }
    for (const retriedChild of retryKey ? refreshRotation.retriedChildren(token, retryKey, shown.sessionId) : []) {
      const issued = await refreshRotation.findUnused(db.pool, retriedChild)
      if (issued) return issued
      const child = await refreshRotation.inspect(db.pool, retriedChild)
      // The true retry of a child that expired unused is no theft.
      if (child?.rotatedAgo === null) throw new Problem('invalid_refresh_token')
      if (child && child.rotatedAgo < LATE_RETRY) throw new Problem('refresh_superseded')
    }
    if (await end(shown, 'refresh_reuse_detected', origin)) {
      log.warn({ subjectId: shown.subjectId, sessionId: shown.sessionId }, 'A rotated refresh token was shown again.')
    }
    throw new Problem('invalid_refresh_token')
  }

  return {
    async rotate(token: string, retryKey: string | undefined, origin: RequestOrigin): Promise<Tokens> {
      const child = refreshRotation.childOf(token, retryKey)
      const rotated = (await rotateWithOthers({ token, child })) ?? (await rotateAlone(token, retryKey))
      if (rotated) await pruneSometimes(rotated)
      const issued = rotated ?? (await explain(token, retryKey, origin))
      return sessions.conclude(issued).catch(async (error: unknown) => {
        // A second factor is now demanded. The token is spent, so showing it again must not look like theft.
        if (error instanceof Problem && error.code === 'invalid_refresh_token')
          await end(issued, 'sessions_ended', origin)
        throw error
      })
    },

    /** Ends the token's session. Any of the session's tokens will do, rotated or not. */
    async logout(token: string, origin: RequestOrigin): Promise<void> {
      const shown = await refreshRotation.trace(db.pool, token)
      if (shown && !shown.sessionEnded) await end(shown, 'logout', origin)
    },
  }
}

export default decorator('refresh', NEEDS, createRefresh)
