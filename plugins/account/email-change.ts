import type { Transaction } from '../../db/connection.ts'
import type { Account } from '../identity/account-store.ts'
import type { Link } from '../identity/account-token-store.ts'
import { withMinimumDuration } from '../lockout/minimum-duration.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { normalizeEmail } from '../platform/email-address.ts'
import { because, Problem } from '../platform/errors.ts'
import type { RequestOrigin } from '../platform/request-origin.ts'
import type { Caller, Owner } from './reauthentication.ts'
import type { Proof } from './step-up.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    emailChange: ReturnType<typeof createEmailChange>
  }
}

const NEEDS = [
  'db',
  'identityDirectory',
  'accounts',
  'lockout',
  'audit',
  'attempts',
  'accountTokens',
  'mailTo',
  'registration',
  'reauthentication',
  'stepUp',
  'mailedLinks',
  'credentialChanges',
] as const

function createEmailChange(app: With<typeof NEEDS>) {
  const { db, identityDirectory, accounts, accountTokens, lockout, audit, mailTo, attempts } = app
  const { registration, reauthentication, stepUp, mailedLinks, credentialChanges } = app

  async function move(
    tx: Transaction,
    token: string,
    { subjectId, email }: Link,
    origin: RequestOrigin,
  ): Promise<void> {
    await lockout.clear(tx, lockout.emailBucket(email))
    const subject = subjectId && (await identityDirectory.lockSubject(tx, subjectId))
    await accountTokens.emailChange.consume(tx, token)
    const account = subject && (await accounts.findById(tx, subject.id))
    if (!subject || !account) throw new Problem('invalid_link')
    // Only someone who reads that mailbox gets this far, so saying that the address is taken reveals nothing.
    if (await accounts.findByEmail(tx, email)) throw new Problem('email_taken')
    await accounts.setEmail(tx, subject.id, email)
    await identityDirectory.updateSubject(tx, subject)
    await credentialChanges.apply(tx, { kind: 'email_changed', subjectId: subject.id })
    await accountTokens.voidRegistrations(tx, email)
    await mailTo(tx, 'email_changed', account, origin)
    await audit.record(tx, { kind: 'email_changed', subjectId, origin })
  }

  return {
    /** The caller sees the same, in the response and in their own mailbox, whether or not the address is taken. */
    async request(caller: Caller, input: Proof & { email: string }): Promise<void> {
      await attempts.countCall('change email', caller.origin)
      const email = normalizeEmail(input.email)
      if (email === (await reauthentication.accountOf(caller)).email) {
        throw because('invalid_request', 'own_address', { field: 'email' })
      }
      let holder: Account | undefined
      let allowed = false
      async function spendQuota(tx: Transaction): Promise<void> {
        holder = await accounts.findByEmail(tx, email)
        if (holder) {
          allowed = await lockout.spendMail(tx, 'already_registered', email)
          return
        }
        // Links that others asked for are of no use to the mailbox's owner, so an account's first is always sent.
        const first = await lockout.spendMail(tx, `email_change ${caller.principal.subject.id}`, email, { limit: 1 })
        allowed = (await mailedLinks.mayMail(tx, accountTokens.emailChange, email)) || first
      }
      async function sendMail(tx: Transaction, { account }: Owner): Promise<void> {
        const { subjectId } = account
        // Issued for a taken address too, though never sent there: the pending change must look the same.
        const token = await accountTokens.emailChange.issue(tx, { subjectId, email })
        if (allowed && holder) await mailTo(tx, 'already_registered', holder, caller.origin)
        else if (allowed) await mailTo(tx, 'email_change', { ...account, email }, caller.origin, { token })
        await mailTo(tx, 'email_change_requested', account, caller.origin)
        await audit.record(tx, { kind: 'email_change_requested', subjectId, origin: caller.origin })
      }
      // Whoever has the mailbox can reset the password and suspend every passkey, so this needs the same proof as
      // changing a factor.
      await withMinimumDuration(stepUp.withProof(caller, input, sendMail, { before: spendQuota }))
    },

    /**
     * Asks for the password again. Otherwise one click on a stranger's link would attach the reader's address to the
     * stranger's account.
     */
    confirm(input: { token: string; password: string }, origin: RequestOrigin): Promise<void> {
      return registration.redeemWithPassword(accountTokens.emailChange, input, origin, (tx, link) =>
        move(tx, input.token, link, origin),
      )
    },

    /** Voids the links of a change that is still pending. */
    async cancel(caller: Caller): Promise<void> {
      await db.transaction(async (tx) => {
        const { subject } = await reauthentication.lockOwner(tx, caller)
        if (!(await accountTokens.voidEmailChanges(tx, subject.id))) return
        await audit.record(tx, { kind: 'email_change_cancelled', subjectId: subject.id, origin: caller.origin })
      })
    },

    /** For an account whose address was never verified. Returns whether a mail was queued. */
    async requestVerification(caller: Caller): Promise<boolean> {
      await attempts.countCall('request verification', caller.origin)
      const { email } = await reauthentication.accountOf(caller)
      return db.transaction(async (tx) => {
        if (!(await mailedLinks.mayMail(tx, accountTokens.emailVerification, email))) return false
        const { account } = await reauthentication.lockOwner(tx, caller)
        if (account.emailVerified || account.email !== email) return false
        const token = await accountTokens.emailVerification.issue(tx, { subjectId: account.subjectId, email })
        await mailTo(tx, 'email_verification', account, caller.origin, { token })
        return true
      })
    },
  }
}

export default decorator('emailChange', NEEDS, createEmailChange)
