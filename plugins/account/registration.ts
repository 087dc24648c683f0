import type { Transaction } from '../../db/connection.ts'
import type { Link, Purpose } from '../identity/account-token-store.ts'
import { withMinimumDuration } from '../lockout/minimum-duration.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { normalizeEmail } from '../platform/email-address.ts'
import { badField, Problem } from '../platform/errors.ts'
import type { RequestOrigin } from '../platform/request-origin.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    registration: ReturnType<typeof createRegistration>
  }
}

const NEEDS = [
  'settings',
  'db',
  'lockout',
  'audit',
  'passwordPolicy',
  'passwordHasher',
  'identityDirectory',
  'accounts',
  'accountTokens',
  'mailer',
  'attempts',
  'enrolment',
  'mailedLinks',
  'knownDevices',
  'recovery',
] as const

interface Verification {
  token: string
  /** The password of the registration that the link belongs to. */
  password?: string | undefined
  /**
   * Given instead of `password`, and replaces it. So the mailbox's owner can finish even with a link from a stranger's
   * registration.
   */
  newPassword?: string | undefined
}

function createRegistration(app: With<typeof NEEDS>) {
  const { settings, db, passwordPolicy, passwordHasher, identityDirectory, accounts, accountTokens } = app
  const { lockout, audit, mailer, attempts, enrolment, mailedLinks, knownDevices, recovery } = app

  /**
   * Spends the link, and creates the account or marks it verified. Returns the token that makes the request's device a
   * known one.
   */
  async function complete(tx: Transaction, token: string, link: Link, origin: RequestOrigin): Promise<string> {
    const { subjectId, email, passwordHash } = link
    // Logins tried before the account existed must not lock out its new owner.
    await lockout.clear(tx, lockout.emailBucket(email))
    const subject = subjectId ? await identityDirectory.lockSubject(tx, subjectId) : undefined
    await accountTokens.emailVerification.consume(tx, token)
    if (subject) {
      await accounts.markVerified(tx, subject.id)
      await identityDirectory.updateSubject(tx, subject)
      await audit.record(tx, { kind: 'email_verified', subjectId, origin })
      return knownDevices.remember(tx, subject.id, origin)
    }
    const created = await enrolment.createUser(tx, { email, emailVerified: true, passwordHash })
    await audit.record(tx, { kind: 'user_registered', subjectId: created, origin })
    return knownDevices.remember(tx, created, origin)
  }

  /** A link that proves an address must come with the password of its registration, or of the account that asked for it. */
  async function checkLink<Result>(
    links: Purpose,
    { token, password }: { token: string; password: string },
    origin: RequestOrigin,
    redeem: (tx: Transaction, link: Link) => Promise<Result>,
  ): Promise<Result> {
    const link = await mailedLinks.open(links, token, origin)
    const { subjectId } = link
    const holder = subjectId ? await accounts.findForPassword(db.pool, subjectId) : link
    return attempts.judge({
      origin,
      bucket: lockout.verificationBucket(link.email),
      subjectId,
      failureEvent: 'email_verification_failed',
      check: async () =>
        (await passwordHasher.verify(holder?.passwordHash ?? passwordHasher.decoy, password))
          ? { subjectId, accept: (tx) => redeem(tx, link) }
          : { subjectId, refusal: 'wrong_password' },
    })
  }

  async function replacePassword(token: string, password: string, origin: RequestOrigin): Promise<string> {
    const links = accountTokens.emailVerification
    const link = await mailedLinks.open(links, token, origin)
    // On an account that exists already this is a reset, and it must shut out whoever knew the old password.
    if (link.subjectId) return recovery.redeem(links, 'password_reset', { token, password }, origin, 'newPassword')
    passwordPolicy.check(password, link.email, 'newPassword')
    const passwordHash = await passwordHasher.hash(password)
    return db.transaction((tx) => complete(tx, token, { ...link, passwordHash }, origin))
  }

  /**
   * Creates no account yet. The password hash is stored with its own link, so nobody can set a password for another
   * person's address.
   */
  async function register(input: { email: string; password: string }, origin: RequestOrigin): Promise<void> {
    if (!settings.registrationEnabled) throw new Problem('registration_disabled')
    await attempts.countCall('register', origin)
    const email = normalizeEmail(input.email)
    passwordPolicy.check(input.password, email)
    // Hash for a taken address too, so that the response time does not show which addresses have accounts.
    const passwordHash = await passwordHasher.hash(input.password)
    await withMinimumDuration(
      db.transaction(async (tx) => {
        // Without this lock, a verification that commits now would miss this registration when it voids the others.
        await lockout.hold(tx, lockout.emailBucket(email))
        const owner = await accounts.findByEmail(tx, email)
        const kind = owner ? 'already_registered' : 'email_verification'
        const allowed = owner
          ? await lockout.spendMail(tx, kind, email)
          : await mailedLinks.mayMail(tx, accountTokens.emailVerification, email)
        if (!allowed) return
        const token = owner ? undefined : await accountTokens.emailVerification.issue(tx, { email, passwordHash })
        await mailer.queue(tx, { kind, to: email, subjectId: owner?.subjectId, token })
      }),
    )
  }

  const redeemWithPassword = passwordHasher.withLoadShedding(checkLink)
  const redeemWithNewPassword = passwordHasher.withLoadShedding(replacePassword)

  return {
    register: passwordHasher.withLoadShedding(register),

    /** Returns the device's token. */
    async verifyEmail({ token, password, newPassword }: Verification, origin: RequestOrigin): Promise<string> {
      if (password === undefined) {
        if (newPassword === undefined) throw badField('invalid_request', 'password', 'or newPassword is required')
        return redeemWithNewPassword(token, newPassword, origin)
      }
      if (newPassword !== undefined) throw badField('invalid_request', 'newPassword', 'cannot be given with password')
      return redeemWithPassword(accountTokens.emailVerification, { token, password }, origin, (tx, link) =>
        complete(tx, token, link, origin),
      )
    },

    redeemWithPassword,
  }
}

export default decorator('registration', NEEDS, createRegistration)
