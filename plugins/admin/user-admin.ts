import type { Transaction } from '../../db/connection.ts'
import type { Account } from '../identity/account-store.ts'
import type { Subject } from '../identity/directory-store.ts'
import { loginNamesOf } from '../identity/profile-rules.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { normalizeEmail } from '../platform/email-address.ts'
import { Problem } from '../platform/errors.ts'
import type { Actor } from '../platform/request-origin.ts'
import { type Paging, page } from './paging.ts'
import type { ListedUser, UserFilter } from './user-search-store.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    userAdmin: ReturnType<typeof createUserAdmin>
  }
}

const NEEDS = [
  'db',
  'identityDirectory',
  'accounts',
  'sessionStore',
  'audit',
  'totp',
  'userSearch',
  'lockout',
  'revocation',
  'deletion',
  'enrolment',
  'factors',
  'codeCheck',
] as const

export interface UserSummary {
  id: string
  /** Null for a deleted user and for the user of the legacy panel. */
  email: string | null
  emailVerified: boolean
  status: Subject['status']
  version: number
  createdAt: string
}

export interface FoundUser {
  subject: Subject
  account: Account | undefined
}

/** A change to one user, named by id or email address. Given a `version`, it fails if the user has changed since. */
export type UserAction = (user: string, by: Actor, version?: number) => Promise<UserSummary>

export function summarize({ subject, account }: FoundUser): UserSummary {
  const { id, status, version, createdAt } = subject
  const { email = null, emailVerified = false } = account ?? {}
  return { id, email, emailVerified, status, version, createdAt: createdAt.toISOString() }
}

function filterFor(search: string): UserFilter {
  const text = search.trim()
  if (text.startsWith('@')) return { domain: normalizeEmail(`x${text}`, 'search').slice(2) }
  const lower = text.slice(0, 254).normalize('NFKC').toLowerCase()
  // A Unicode domain is stored as Punycode, which cannot be computed for part of a label, so it is taken as complete.
  return { prefix: /@.*\P{ASCII}/u.test(lower) ? normalizeEmail(text, 'search') : lower }
}

function createUserAdmin(app: With<typeof NEEDS>) {
  const { db, identityDirectory, accounts, sessionStore, lockout, audit, userSearch, revocation, deletion, enrolment } =
    app
  const { totp, factors, codeCheck } = app

  async function find(user: string): Promise<FoundUser> {
    let id: string | undefined = user.trim()
    if (id.includes('@')) {
      const { account, registering } = await accounts.findForLogin(db.pool, normalizeEmail(id, 'user'))
      const pending = 'That address has registered but has not opened its verification link, so it has no account yet.'
      if (registering) throw new Problem('not_found', { detail: pending })
      id = account?.subjectId
    }
    const subject = id ? await identityDirectory.findSubject(db.pool, id) : undefined
    if (subject?.type !== 'user') throw new Problem('not_found', { detail: 'No user has that address or id.' })
    return { subject, account: await accounts.findById(db.pool, subject.id) }
  }

  const setStatus =
    (status: 'active' | 'disabled'): UserAction =>
    async (user, by, version) => {
      const { subject, account } = await find(user)
      return summarize({ subject: await revocation.setStatus(subject.id, status, by, version), account })
    }

  /**
   * Builds an action that needs an account, which deleted users and the legacy panel's user lack. `before` takes any
   * locks that must be taken before the subject's lock.
   */
  function change(
    work: (tx: Transaction, subject: Subject, by: Actor) => Promise<unknown>,
    before?: (tx: Transaction, account: Account) => Promise<void>,
  ): UserAction {
    return async (user, by, version) => {
      const { subject: found, account } = await find(user)
      if (!account) {
        const legacy =
          'That is the legacy panel’s user, whose logins are the panel’s. Disable it, or revoke its binding.'
        throw new Problem('conflict', { detail: found.status === 'deleted' ? 'That user is deleted.' : legacy })
      }
      await db.transaction(async (tx) => {
        await before?.(tx, account)
        const subject = await identityDirectory.lockSubject(tx, found.id)
        if (!subject || subject.status === 'deleted' || subject.version !== (version ?? subject.version)) {
          throw new Problem('conflict')
        }
        await work(tx, subject, by)
      })
      return summarize(await find(found.id))
    }
  }

  return {
    find,

    /** `search` is the start of an address, or `@domain`. */
    async list(
      query: Paging & { search?: string; disabled?: boolean },
    ): Promise<{ users: UserSummary[]; next: string | null }> {
      const filter = { ...filterFor(query.search ?? ''), disabled: query.disabled }
      const key = { of: (user: ListedUser) => (query.disabled ? user.id : (user.email ?? '')), shape: /^[^\p{Cc}]+$/u }
      const { rows, next } = await page(query, key, (after, limit) => userSearch.list(db.pool, filter, after, limit))
      return { users: rows.map((user) => ({ ...user, createdAt: user.createdAt.toISOString() })), next }
    },

    invite: async (email: string, by: Actor): Promise<UserSummary> =>
      summarize(await find(await enrolment.invite(email, by))),
    disable: setStatus('disabled'),
    enable: setStatus('active'),

    unlock: change(
      async (tx, { id }, by) => {
        await totp.clearFailures(tx, id)
        await audit.record(tx, { kind: 'user_unlocked', subjectId: id, ...by })
      },
      async (tx, account) => {
        const { subjectId, email } = account
        const stored = await totp.find(tx, subjectId)
        const codes = stored ? [codeCheck.bucketOf(stored, 'totp'), codeCheck.bucketOf(stored, 'recovery')] : []
        for (const bucket of [
          lockout.verificationBucket(email ?? ''),
          ...loginNamesOf(account).map(lockout.emailBucket),
          ...codes,
        ]) {
          await lockout.clear(tx, bucket)
          await lockout.clearGuesses(tx, bucket)
        }
        for (const purpose of ['password_reset', 'email_verification']) await lockout.freeMail(tx, purpose, email ?? '')
      },
    ),

    'clear-factors': change(factors.clear),

    logout: change(async (tx, { id }, by) => {
      const count = await sessionStore.revoke(tx, id, 'sessions_ended')
      await audit.record(tx, { kind: 'sessions_ended', subjectId: id, detail: { count }, ...by })
    }),

    delete: change(deletion.erase),
  }
}

export default decorator('userAdmin', NEEDS, createUserAdmin)
