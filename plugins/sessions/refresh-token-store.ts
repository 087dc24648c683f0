import { randomBytes, randomUUID } from 'node:crypto'
import { sql } from 'drizzle-orm'
import { byOrdinal } from '../../db/batch.ts'
import type { Executor, Transaction } from '../../db/connection.ts'
import { deleteBatch, fromNow } from '../../db/statement.ts'
import { refreshTokens } from '../../schema/sessions.ts'
import { decorator, type With } from '../platform/decorator.ts'
import type { RequestOrigin } from '../platform/request-origin.ts'
import { randomToken } from '../platform/secrets.ts'
import {
  begin,
  type IssuedRow,
  type IssuedSession,
  inspect,
  inspectSession,
  type NewSession,
  pruningLine,
  type Rotated,
  rotateFree,
  rotateOne,
  type TokenState,
  unused,
} from './refresh-statements.ts'
import { createTokenFormat, NONCE_BYTES } from './refresh-token-format.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    refreshRotation: ReturnType<typeof createRefreshRotation>
  }
}

const NEEDS = ['settings', 'keys'] as const

export interface Pair {
  token: string
  child: string
}

/** Seconds after a child's use in which a retry of its parent is a straggler rather than a thief. */
export const LATE_RETRY = 60

/** More than one session can spend between two prunings, and few enough to delete within a second. */
const MAX_PRUNED = 100_000

function createRefreshRotation({ settings, keys }: With<typeof NEEDS>) {
  const { sessionLifetime, refreshTokenLifetime: tokenLifetime } = settings
  const format = createTokenFormat(keys.derive('refresh token'))

  /** The child as it was before tokens named their session. */
  function plainChildOf(token: string, retryKey: string | undefined): string {
    return retryKey ? keys.derive('refresh retry', token, retryKey).toString('base64url') : randomToken()
  }

  /**
   * With a retry key the child follows from the pair, so a retry can be given it again though it is stored nowhere.
   *
   * A plain token has a plain child, which needs no lookup and which a replica of an older release can give to a retry.
   * Within some 32 refreshes one seems to name a session, and is refused. The caller then gives the true `sessionId`.
   */
  function childOf(token: string, retryKey: string | undefined, sessionId = format.sessionOf(token)): string {
    if (!sessionId) return plainChildOf(token, retryKey)
    const nonce = retryKey ? keys.derive('refresh retry nonce', token, retryKey) : randomBytes(NONCE_BYTES)
    return format.write(nonce.subarray(0, NONCE_BYTES), sessionId)
  }

  /** Undefined for a token that has no row. */
  async function inspectToken(on: Executor, token: string): Promise<TokenState | undefined> {
    return (await inspect(on, { hash: keys.tokenHash(token) }))[0]
  }

  async function run(rotate: typeof rotateOne, on: Executor, pairs: readonly Pair[]): Promise<(Rotated | undefined)[]> {
    const parents = pairs.map((pair) => keys.tokenHash(pair.token))
    const children = pairs.map((pair) => keys.tokenHash(pair.child))
    const named = pairs.map((pair) => format.sessionOf(pair.child))
    const rows = byOrdinal(pairs.length, await rotate(on, { parents, children, named, tokenLifetime }))
    return pairs.map(({ child }, index) => rows[index] && { ...rows[index], refreshToken: child })
  }

  return {
    /** Starts a family with its first token. Only the session gate calls this. */
    async begin(
      tx: Transaction,
      session: NewSession,
      origin: RequestOrigin,
      id = randomUUID(),
    ): Promise<IssuedSession> {
      const refreshToken = format.write(randomBytes(NONCE_BYTES), id)
      const identity = { id, hash: keys.tokenHash(refreshToken) }
      const [row] = await begin(tx, { ...session, ...origin, ...identity, sessionLifetime, tokenLifetime })
      return { ...(row as IssuedRow), refreshToken }
    },

    childOf,

    /** What an earlier try with this key may have issued. */
    retriedChildren(token: string, retryKey: string, sessionId: string): string[] {
      return [childOf(token, retryKey, sessionId), plainChildOf(token, retryKey)]
    },

    /** Undefined unless the token was unused, its session is live, and the child names no other session. */
    async rotate(on: Executor, token: string, child: string): Promise<Rotated | undefined> {
      return (await run(rotateOne, on, [{ token, child }]))[0]
    },

    /** The same for many, but it waits for no lock: also undefined for a family that is busy. */
    rotateMany(on: Executor, pairs: readonly Pair[]): Promise<(Rotated | undefined)[]> {
      return run(rotateFree, on, pairs)
    },

    /** The grant of a token that could be used now. */
    async findUnused(on: Executor, token: string): Promise<IssuedSession | undefined> {
      const [row] = await unused(on, { hash: keys.tokenHash(token) })
      return row && { ...row, refreshToken: token }
    },

    inspect: inspectToken,

    /**
     * Also knows a token that has no row, by the session that it names. That one was spent long ago, unless the session
     * is too short to have been pruned: then the database has lost it, as a restore from a backup does.
     */
    async trace(on: Executor, token: string): Promise<TokenState | undefined> {
      const stored = await inspectToken(on, token)
      if (stored) return stored
      const id = format.sessionOf(token)
      const [session] = id ? await inspectSession(on, { id }) : []
      return session && { ...session, rotatedAgo: session.prunable ? Number.POSITIVE_INFINITY : null }
    },

    /** Deletes the rows of a session's old tokens that `trace` can do without, and that no late retry needs. */
    prune(on: Executor, sessionId: string): Promise<number> {
      const old = sql`
        session_id = ${sessionId} and names_session
        and rotated_at < ${fromNow(-LATE_RETRY)} and rotated_at < ${pruningLine(sql`${sessionId}`)}`
      return deleteBatch(on, refreshTokens.hash, old, MAX_PRUNED)
    },
  }
}

export default decorator('refreshRotation', NEEDS, createRefreshRotation)
