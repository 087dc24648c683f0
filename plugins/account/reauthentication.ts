import type { Transaction } from '../../db/connection.ts'
import type { Account } from '../identity/account-store.ts'
import type { Subject } from '../identity/directory-store.ts'
import { refused } from '../lockout/attempts.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { Problem, reword } from '../platform/errors.ts'
import type { RequestOrigin } from '../platform/request-origin.ts'
import type { Principal } from '../sessions/principal.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    reauthentication: ReturnType<typeof createReauthentication>
  }
}

const NEEDS = ['db', 'passwordHasher', 'identityDirectory', 'accounts', 'sessionStore', 'lockout', 'attempts'] as const

/** A signed-in user making a request. */
export interface Caller {
  principal: Principal
  origin: RequestOrigin
}

export interface Owner {
  subject: Subject
  account: Account
}

/** Checks the password again before a change to one's own account, since an access token may have been stolen. */
function createReauthentication({
  db,
  passwordHasher,
  identityDirectory,
  accounts,
  sessionStore,
  lockout,
  attempts,
}: With<typeof NEEDS>) {
  async function accountOf({ principal }: Caller): Promise<Account> {
    const account = await accounts.findById(db.pool, principal.subject.id)
    if (!account) throw new Problem('invalid_token')
    return account
  }

  /** Locks the caller's subject. A reset may have ended the session since the guard saw it, so it is checked again. */
  async function lockOwner(tx: Transaction, { principal }: Caller): Promise<Owner> {
    const subject = await identityDirectory.lockSubject(tx, principal.subject.id)
    const account = await accounts.findById(tx, principal.subject.id)
    if (!subject || !account || !(await sessionStore.isLive(tx, principal.authenticationId)))
      throw new Problem('invalid_token')
    return { subject, account }
  }

  return {
    accountOf,
    lockOwner,

    /**
     * Runs `work` if the password is right. `work` takes any bucket or mail quota locks first, and then calls `lock` to
     * lock the subject.
     */
    async withPassword<Result>(
      caller: Caller,
      password: string,
      work: (tx: Transaction, lock: () => Promise<Owner>) => Promise<Result>,
    ): Promise<Result> {
      const { subjectId, email, usernameKey, credentialVersion } = await accountOf(caller)
      const passwordHash = (await accounts.findForPassword(db.pool, subjectId))?.passwordHash
      async function lock(tx: Transaction): Promise<Owner> {
        const owner = await lockOwner(tx, caller)
        if (owner.account.credentialVersion !== credentialVersion) throw refused('credentials_changed')
        return owner
      }
      const judged = attempts.judge<Result>({
        origin: caller.origin,
        bucket: lockout.emailBucket(email ?? usernameKey ?? subjectId),
        sessionId: caller.principal.authenticationId,
        failureEvent: 'reauthentication_failed',
        check: async () =>
          (await passwordHasher.verify(passwordHash ?? passwordHasher.decoy, password))
            ? { subjectId, accept: (tx) => work(tx, () => lock(tx)) }
            : { subjectId, refusal: 'wrong_password' },
      })
      // Not a 401, which would tell the client that its token is bad.
      return judged.catch(reword('invalid_credentials', 'wrong_password'))
    },
  }
}

export default decorator('reauthentication', NEEDS, createReauthentication)
