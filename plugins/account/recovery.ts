import type { Transaction } from '../../db/connection.ts'
import type { Purpose } from '../identity/account-token-store.ts'
import { withMinimumDuration } from '../lockout/minimum-duration.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { normalizeEmail } from '../platform/email-address.ts'
import { Problem } from '../platform/errors.ts'
import type { RequestOrigin } from '../platform/request-origin.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    recovery: ReturnType<typeof createRecovery>
  }
}

const NEEDS = [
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
  const { lockout, audit, mailer, attempts, mailedLinks, knownDevices } = app

  async function mailResetLink(tx: Transaction, email: string, origin: RequestOrigin): Promise<void> {
    if (!(await mailedLinks.mayMail(tx, accountTokens.passwordReset, email))) return
    const subjectId = (await accounts.findByEmail(tx, email))?.subjectId ?? ''
    // Without the lock, a link issued now could escape a disable or a change of address that voids the others.
    await identityDirectory.holdSubject(tx, subjectId)
    if ((await accounts.findForPassword(tx, subjectId))?.email !== email) {
      return lockout.freeMail(tx, accountTokens.passwordReset.name, email)
    }
    const token = await accountTokens.passwordReset.issue(tx, { subjectId, email })
    await mailer.queue(tx, { kind: 'password_reset', to: email, subjectId, token })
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
    passwordPolicy.check(password, email, field)
    const passwordHash = await passwordHasher.hash(password)
    return db.transaction(async (tx) => {
      await lockout.clear(tx, lockout.emailBucket(email))
      const subject = subjectId && (await identityDirectory.lockSubject(tx, subjectId))
      if (!subject || !(await accounts.findForPassword(tx, subject.id))) throw new Problem('invalid_link')
      await links.consume(tx, token)
      await accounts.setPassword(tx, subject.id, passwordHash)
      await accounts.markVerified(tx, subject.id)
      await identityDirectory.updateSubject(tx, subject)
      await credentialChanges.apply(tx, { kind: 'password_reset', subjectId: subject.id })
      if (kind === 'password_reset') await mailer.queue(tx, { kind: 'password_changed', to: email, subjectId })
      await audit.record(tx, { kind, subjectId, origin })
      return knownDevices.remember(tx, subject.id, origin)
    })
  }

  const redeem = passwordHasher.withLoadShedding(setPassword)

  return {
    redeem,

    async requestReset(address: string, origin: RequestOrigin): Promise<void> {
      const email = normalizeEmail(address)
      await attempts.countCall('request reset', origin)
      await withMinimumDuration(db.transaction((tx) => mailResetLink(tx, email, origin)))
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
