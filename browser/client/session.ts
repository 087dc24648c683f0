import type { Profile, RecoveryCodes, Session, TokenResponse } from './api.ts'
import { stopwatch } from './clock.ts'
import { createCrossOriginLock, type LockedStore } from './cross-origin-lock.ts'
import { cookieBlocked, hasStatus, KeyturnError, networkError, own } from './error.ts'
import type { Call, Send } from './http.ts'
import { createLock, type Lease } from './lock.ts'
import { createStorageLock } from './storage-lock.ts'
import { type ClientStorage, createStore } from './store.ts'

export interface User
  extends Pick<Profile, 'id' | 'email' | 'emailVerified' | 'username' | 'name' | 'roles' | 'groups'>,
    Pick<Session, 'assurance'> {
  /** Names the lists that were too long for the token, and so are empty here. `profile` has them. */
  claimsOmitted?: string[]
}

/** Sees the server's answer to a sign-in, before anything that follows can fail. */
type OnAnswer = (answer: TokenResponse & Partial<RecoveryCodes>) => void

interface Access {
  token: string
  refreshToken?: string
  sid: string
  user: User
  checksum: number
  /** Whether the token has enough life left to be sent. */
  fresh(): boolean
}

/** For this many milliseconds, the response to an unanswered refresh is assumed to be able to arrive still. */
const LATE_RESPONSE_WINDOW = 300_000

const newKey = (): string => crypto.getRandomValues(new Uint32Array(8)).join('-')

const checksumOf = (user: User): number =>
  [...JSON.stringify(user)].reduce((sum, letter) => (sum * 65_599 + (letter.codePointAt(0) as number)) | 0, 0)

function userIn(token: string): { sid: string; user: User } {
  const bytes = atob((token.split('.')[1] as string).replace(/-/g, '+').replace(/_/g, '/'))
  const claims = JSON.parse(
    decodeURIComponent(bytes.replace(/[%\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16)}`)),
  )
  const { sub: id, sid, assurance, email = null, name = null, roles = [], groups = [] } = claims
  const { email_verified: emailVerified = false, preferred_username: username = null, claims_omitted: omitted } = claims
  const user = { id, email, emailVerified, username, name, roles, groups, assurance }
  return { sid, user: omitted ? { ...user, claimsOmitted: omitted } : user }
}

/**
 * Tracks who is signed in. Everything that changes this runs under one lock, so a refresh cannot undo a logout or a
 * later login.
 */
export function createSession(base: string, send: Send, storage?: ClientStorage) {
  const name = `keyturn:${base}`
  const local: LockedStore = storage
    ? createStorageLock(name, storage)
    : { ...createStore(name), exclusive: createLock(name, globalThis) }
  const foreign = !storage && globalThis.document && location.origin !== new URL(base).origin
  const store = foreign ? createCrossOriginLock(base, local, catchUp) : local
  const { exclusive } = store
  // Only in a browser: in Node an open channel keeps the process alive.
  const channel = globalThis.location && globalThis.BroadcastChannel ? new BroadcastChannel(name) : undefined
  const listeners = new Set<(user: User | null) => void>()
  /** Null when signed out, and undefined while that is not known. */
  let access: Access | null | undefined
  let flight: Promise<User> | undefined

  function announce(): void {
    channel?.postMessage(0)
    store.announce?.()
  }

  function adopt(next: Access | null): void {
    const user = next?.user ?? null
    const changed = JSON.stringify(user) !== JSON.stringify(access?.user ?? null)
    // An unchanged user stays the same object, which UI frameworks rely on.
    if (next && access && !changed) next.user = access.user
    access = next
    // Each listener runs in its own microtask, so one that throws disturbs neither the others nor the refresh in
    // progress.
    if (changed) for (const listener of listeners) queueMicrotask(() => listener(user))
  }

  /** Makes the next call ask the server who is signed in. */
  function doubt(): void {
    access &&= { ...access, fresh: () => false }
  }

  async function obtain(lease: Lease, path: string, call: Call, onAnswer?: OnAnswer): Promise<Access> {
    lease.check()
    const age = stopwatch()
    const answer = await send<TokenResponse>(path, { ...call, signal: lease.signal })
    onAnswer?.(answer)
    try {
      const { accessToken: token, expiresIn, refreshToken } = answer
      const { sid, user } = userIn(token)
      const life = 1000 * Math.max(expiresIn - 30, expiresIn / 2)
      return { token, refreshToken, sid, user, checksum: checksumOf(user), fresh: () => age() < life }
    } catch (error) {
      throw networkError(error)
    }
  }

  async function forget(lease: Lease): Promise<void> {
    lease.check()
    adopt(null)
    await store.write()
    announce()
  }

  async function rotate(lease: Lease): Promise<User> {
    const saved = await store.read()
    const { refreshToken, retryKey = newKey() } = saved
    // The response to an earlier, unfinished refresh may still arrive and overwrite the cookie with an older refresh
    // token. Sent with the same retry key, that token gets the same successor again; with a new key the server would
    // treat it as stolen. So the key is kept for a while.
    const doubtAt = saved.pending ? Date.now() : saved.doubtAt
    const kept =
      !storage && doubtAt && Math.abs(Date.now() - doubtAt) < LATE_RESPONSE_WINDOW ? { retryKey, doubtAt } : {}
    try {
      if (storage && !refreshToken)
        throw new KeyturnError({ code: 'missing_refresh_token', detail: 'Sign in first.' }, 401)
      lease.check()
      await store.write({ ...saved, retryKey, pending: true })
      const next = await obtain(lease, '/auth/refresh', { body: { refreshToken, retryKey } })
      lease.check()
      await store.write({ sid: next.sid, checksum: next.checksum, refreshToken: next.refreshToken, ...kept })
      adopt(next)
      if (next.sid !== saved.sid || next.checksum !== saved.checksum) announce()
      return next.user
    } catch (error) {
      if (hasStatus(error, 401)) await forget(lease)
      throw error
    }
  }

  function refresh(): Promise<User> {
    flight ??= exclusive(rotate)
      // Retry once with what is stored by now. The response or the lock was lost, or another tab has already rotated
      // the token (409).
      .catch((error: KeyturnError) =>
        error.code === 'network' || hasStatus(error, 409) ? exclusive(rotate) : Promise.reject(error),
      )
      .finally(() => {
        flight = undefined
      })
    return flight
  }

  /** `refused` is a token that just met a 401. If another call has replaced it since, that needs no second refresh. */
  async function token(refused?: string): Promise<string | undefined> {
    if (access !== null && (!access?.fresh() || access.token === refused)) await restore(true)
    return access?.token
  }

  async function restore(force?: boolean): Promise<User | null> {
    try {
      if (force || !access?.fresh()) await refresh()
    } catch (error) {
      if (!hasStatus(error, 401)) throw error
    }
    return access?.user ?? null
  }

  // Handles a change notice from another tab. A notice may be stale when it arrives, so the stored record is read
  // instead.
  function catchUp(): void {
    exclusive(async () => {
      const { sid, checksum } = await store.read()
      if (!sid) adopt(null)
      else if (sid !== access?.sid || checksum !== access.checksum) {
        access ??= undefined
        doubt()
        refresh().catch(() => {})
      }
    }).catch(() => {})
  }
  channel?.addEventListener('message', catchUp)

  return {
    current: (): Access | null | undefined => access,
    refresh,
    restore,
    token,

    /**
     * Refreshes after a call that may have changed the user or ended the session, even if only another tab has restored
     * it. Taking the lock first waits out a refresh from before the change. It never rejects, since the change stands.
     */
    resync: (): Promise<unknown> =>
      exclusive(async () => access ?? (await store.read()).sid)
        .then((signedIn) => (signedIn ? refresh() : undefined))
        .catch(doubt),

    onChange(listener: (user: User | null) => void): () => void {
      listeners.add(listener)
      return () => void listeners.delete(listener)
    },

    /** Every call that starts a session comes through here. Once the server has answered, `cancel` stops nothing. */
    signIn: (path: string, body: object, cancel?: AbortSignal, onAnswer?: OnAnswer): Promise<User> =>
      exclusive(async (lease) => {
        if (!storage && !globalThis.indexedDB) throw own('storage', 'Outside a browser, createClient needs storage.')
        const request = { body: { ...body, transport: storage ? 'body' : 'cookie' }, device: true, cancel }
        const next = await obtain(lease, path, request, onAnswer).catch((error: KeyturnError) => {
          // The answer's headers may have arrived without its body, and replaced the cookie.
          if (error.code === 'network') doubt()
          throw error
        })
        const saved = storage ? {} : await store.read()
        lease.check()
        await store.write({ ...saved, sid: next.sid, checksum: next.checksum, refreshToken: next.refreshToken })
        announce()
        try {
          // Scripts cannot see the cookie. Refreshing at once is the only way to learn that the browser dropped it
          // before the access token expires.
          if (!storage) return await rotate(lease)
        } catch (error) {
          if (hasStatus(error, 401)) {
            if ((error as KeyturnError).code !== 'missing_refresh_token') throw error
            // Nobody can use this session, so it should not be listed as a device.
            const call = { method: 'DELETE', token: next.token, signal: lease.signal }
            await send(`/account/sessions/${next.sid}`, call).catch(() => {})
            throw cookieBlocked()
          }
        }
        adopt(next)
        return next.user
      }),

    /** `ended` says that the server has ended the session already, so that only the cookie is left to clear. */
    logout: (ended?: boolean, cancel?: AbortSignal): Promise<void> =>
      exclusive(async (lease) => {
        const { refreshToken } = await store.read()
        lease.check()
        try {
          if (!storage || refreshToken)
            await send('/auth/logout', { body: { refreshToken }, signal: lease.signal, cancel })
        } catch (error) {
          // The server may have ended the session although no answer came.
          doubt()
          if (!ended) throw error
        }
        await forget(lease)
      }),
  }
}
