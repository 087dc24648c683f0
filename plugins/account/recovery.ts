import type { Transaction } from '../../db/connection.ts'
import type { Purpose } from '../identity/account-token-store.ts'
import { loginNamesOf } from '../identity/profile-rules.ts'
import { withMinimumDuration } from '../lockout/minimum-duration.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { normalizeEmail } from '../platform/email-address.ts'
import { Problem } from '../platform/errors.ts'
import type { RequestOrigin } from '../platform/request-origin.ts'
import { checkReturnTo } from '../platform/return-to.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    recovery: ReturnType<typeof createRecovery>
  }
}

const NEEDS = [
  'settings',
  'passkeys',
  'messages',
  'db',
  'lockout',
  'audit',
  'passwordPolicy',
  'passwordHasher',
  'identityDirectory',
  'accounts',
  'accountTokens',
  'mailer',
  'mailTo',
  'attempts',
  'credentialChanges',
  'mailedLinks',
  'knownDevices',
] as const

interface Redemption {
  token: string
  password: string
}

/** Setting a password from a mailed link. It signs nobody in: a mailbox alone must not be a way past the login. */
function createRecovery(app: With<typeof NEEDS>) {
  const { db, passwordPolicy, passwordHasher, identityDirectory, accounts, accountTokens, credentialChanges } = app
  const { lockout, audit, mailer, mailTo, attempts, mailedLinks, knownDevices, settings, passkeys, messages } = app

  /** A registration that waits for its link has no password to reset. Its link is sent again, and asks for a new one. */
  async function mailRegistrationLink(
    tx: Transaction,
    email: string,
    origin: RequestOrigin,
    returnTo?: string,
  ): Promise<void> {
    await lockout.hold(tx, lockout.emailBucket(email))
    if (!(await accounts.findForLogin(tx, email)).registering) return
    if (!(await mailedLinks.mayMail(tx, accountTokens.emailVerification, email))) return
    const token = await accountTokens.emailVerification.issue(tx, { email })
    const mail = { to: email, token, returnTo, locale: origin.languages, params: { choosePassword: true } }
    await mailer.queue(tx, { kind: 'email_verification', ...mail })
  }

  async function mailResetLink(
    tx: Transaction,
    email: string,
    origin: RequestOrigin,
    returnTo?: string,
  ): Promise<void> {
    const found = await accounts.findForLogin(tx, email)
    if (found.registering) return mailRegistrationLink(tx, email, origin, returnTo)
    if (!(await mailedLinks.mayMail(tx, accountTokens.passwordReset, email))) return
    const subjectId = found.account?.subjectId ?? ''
    // Without the lock, a link issued now could escape a disable or a change of address that voids the others.
    await identityDirectory.holdSubject(tx, subjectId)
    const account = await accounts.findForPassword(tx, subjectId)
    if (account?.email !== email) return lockout.freeMail(tx, accountTokens.passwordReset.name, email)
    const token = await accountTokens.passwordReset.issue(tx, { subjectId, email })
    await mailTo(tx, 'password_reset', account, origin, { token, returnTo })
    await audit.record(tx, { kind: 'password_reset_requested', subjectId, origin })
  }

  /** Spends the link and sets the password. The request's device becomes a known device, and its token is returned. */
  async function setPassword(
    links: Purpose,
    kind: 'password_reset' | 'initial_password_set',
    { token, password }: Redemption,
    origin: RequestOrigin,
    field = 'password',
  ): Promise<string> {
    const { subjectId, email } = await mailedLinks.open(links, token, origin)
    const before = subjectId ? await accounts.findById(db.pool, subjectId) : undefined
    if (!before) throw new Problem('invalid_link')
    passwordPolicy.check(password, before.email, field)
    const passwordHash = await passwordHasher.hash(password)
    return db.transaction(async (tx) => {
      for (const name of loginNamesOf(before)) await lockout.clear(tx, lockout.emailBucket(name))
      const subject = subjectId && (await identityDirectory.lockSubject(tx, subjectId))
      const account = subject && (await accounts.findForPassword(tx, subject.id))
      if (!subject || !account) throw new Problem('invalid_link')
      await links.consume(tx, token)
      await accounts.setPassword(tx, subject.id, passwordHash)
      // A link that an operator handed over proves nothing about the address.
      if (email) await accounts.markVerified(tx, subject.id)
      await identityDirectory.updateSubject(tx, subject)
      await credentialChanges.apply(tx, { kind: 'password_reset', subjectId: subject.id })
      if (kind === 'password_reset') {
        const passkeysSuspended = (await passkeys.list(tx, subject.id)).length > 0
        await mailTo(tx, 'password_changed', account, origin, { params: { passkeysSuspended } })
      } else if (!account.locale)
        await accounts.update(tx, subject.id, { locale: messages.match(origin.languages) ?? null })
      await audit.record(tx, { kind, subjectId, origin })
      return knownDevices.remember(tx, subject.id, origin)
    })
  }

  const redeem = passwordHasher.withLoadShedding(setPassword)

  return {
    redeem,

    async requestReset(input: { email: string; returnTo?: string }, origin: RequestOrigin): Promise<void> {
      const email = normalizeEmail(input.email)
      const returnTo = checkReturnTo(settings, input.returnTo)
      await attempts.countCall('request reset', origin)
      await withMinimumDuration(db.transaction((tx) => mailResetLink(tx, email, origin, returnTo)))
    },

    resetPassword(input: Redemption, origin: RequestOrigin): Promise<string> {
      return redeem(accountTokens.passwordReset, 'password_reset', input, origin)
    },

    setInitialPassword(input: Redemption, origin: RequestOrigin): Promise<string> {
      return redeem(accountTokens.initialPassword, 'initial_password_set', input, origin)
    },
  }
}

export default decorator('recovery', NEEDS, createRecovery)
