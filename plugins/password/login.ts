import { type Account, type LoginLookup, PASSWORD_PROVIDER } from '../identity/account-store.ts'
import { loginNameOf } from '../identity/profile-rules.ts'
import type { Verdict } from '../lockout/attempts.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { normalizeEmail } from '../platform/email-address.ts'
import { badField, toProblem } from '../platform/errors.ts'
import type { RequestOrigin } from '../platform/request-origin.ts'
import type { Evidence, Outcome, Tokens } from '../sessions/gate.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    passwordLogin: ReturnType<typeof createPasswordLogin>
  }
}

const NEEDS = ['db', 'accounts', 'lockout', 'passwordHasher', 'decoyHashes', 'attempts', 'sessions'] as const

export const nameRequired = (): Error => badField('invalid_request', 'email', 'or username is required')

function typedName({ email, username }: { email?: string; username?: string }): string {
  if (email !== undefined && username !== undefined)
    throw badField('invalid_request', 'username', 'cannot be given with email')
  if (username !== undefined) return loginNameOf(username)
  if (email !== undefined) return normalizeEmail(email)
  throw nameRequired()
}

function evidenceOf({ subjectId, credentialVersion }: Account): Evidence {
  return { subjectId, provider: PASSWORD_PROVIDER, providerSubject: subjectId, credentialVersion, amr: ['pwd'] }
}

function createPasswordLogin({
  db,
  accounts,
  lockout,
  passwordHasher,
  decoyHashes,
  attempts,
  sessions,
  log,
}: With<typeof NEEDS>) {
  async function check(
    { account, registering }: LoginLookup,
    name: string,
    password: string,
    origin: RequestOrigin,
    requireMultiFactor: boolean,
  ): Promise<Verdict<[Account, Outcome]>> {
    // A decoy hash is picked even if the account exists, so that this step takes the same time for every address.
    const decoy = await decoyHashes.for(name)
    // Every login checks exactly one hash before it can be refused here. A quicker refusal would show which addresses
    // have accounts.
    const matches = await passwordHasher.verify(account?.passwordHash ?? decoy, password)

    if (!account) return { subjectId: null, refusal: registering ? 'not_verified' : 'unknown_address' }
    const { subjectId } = account
    if (!account.passwordHash) return { subjectId, refusal: 'no_password' }
    if (!matches) return { subjectId, refusal: 'wrong_password' }
    return {
      subjectId,
      accept: async (tx) => [account, await sessions.open(tx, { ...evidenceOf(account), requireMultiFactor }, origin)],
    }
  }

  /**
   * Replaces an imported or outdated hash with a current one. Call it only after the login has succeeded: on a locked
   * account, the time taken by a second hash would show that the password was right.
   */
  async function upgradeHash({ subjectId, passwordHash }: Account, password: string): Promise<void> {
    if (!passwordHash || passwordHasher.isCurrent(passwordHash)) return
    try {
      if (!(await passwordHasher.mayReplace(passwordHash, password))) return
      const better = await passwordHasher.hash(password)
      await db.transaction((tx) => accounts.replaceHash(tx, subjectId, passwordHash, better))
    } catch (error) {
      const { code, reason = code } = toProblem(error)
      log.warn({ subjectId, reason }, 'An old password hash was not replaced; the next login tries again.')
    }
  }

  async function login(
    input: { email?: string; username?: string; password: string; assurance?: string },
    origin: RequestOrigin,
  ): Promise<Tokens> {
    const name = typedName(input)
    const bucket = lockout.emailBucket(name)
    const [peeked, found] = await lockout.peekForLogin(db.pool, origin, bucket, name)
    const [account, outcome] = await attempts.judge({
      origin,
      bucket,
      subjectId: found.account?.subjectId,
      peeked,
      failureEvent: 'login_failed',
      check: () => check(found, name, input.password, origin, input.assurance === 'multi_factor'),
    })
    await upgradeHash(account, input.password)
    return sessions.conclude(outcome)
  }

  return {
    login: passwordHasher.withLoadShedding(login),
  }
}

export default decorator('passwordLogin', NEEDS, createPasswordLogin)
