import { randomBytes } from 'node:crypto'
import type { Transaction } from '../../db/connection.ts'
import type { Account } from '../identity/account-store.ts'
import type { Subject } from '../identity/directory-store.ts'
import { labelOf } from '../identity/profile-rules.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { because } from '../platform/errors.ts'
import type { RequestOrigin } from '../platform/request-origin.ts'
import type { StoredTotp } from '../totp/totp-store.ts'
import type { Caller } from './reauthentication.ts'
import type { Proof } from './step-up.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    totpEnrolment: ReturnType<typeof createTotpEnrolment>
  }
}

const NEEDS = ['settings', 'db', 'attempts', 'totp', 'recoveryCodes', 'codeCheck', 'factors', 'stepUp'] as const

/** Seconds for which the proof given at the start of an enrolment still counts. */
const PENDING_LIFETIME = 900

function createTotpEnrolment({
  settings,
  db,
  totp,
  recoveryCodes,
  attempts,
  codeCheck,
  factors,
  stepUp,
}: With<typeof NEEDS>) {
  async function requireOn(caller: Caller): Promise<void> {
    await attempts.countCall('factors', caller.origin)
    const { totp: on } = await factors.summary(caller.principal.subject.id)
    if (!on) throw because('conflict', 'totp_off')
  }

  /** Stores a new secret, which only the session or sign-in with the id `by` may confirm. */
  async function start(tx: Transaction, account: Account, by: string): Promise<{ secret: string; uri: string }> {
    // The parameters that every authenticator app supports.
    const key = { secret: randomBytes(20), algorithm: 'SHA1', digits: 6, period: 30 } as const
    if (!(await totp.begin(tx, account.subjectId, key, by))) throw because('conflict', 'totp_on')
    return (await codeCheck.library()).describe(key, settings.productName, labelOf(account))
  }

  async function pending(subjectId: string, by: string): Promise<StoredTotp> {
    const stored = await totp.find(db.pool, subjectId)
    if (stored?.pendingSession !== by || stored.age > PENDING_LIFETIME) throw because('conflict', 'no_setup')
    return stored
  }

  /** Call it once the first code is spent, which turns TOTP on. Returns the recovery codes. */
  async function finish(tx: Transaction, subject: Subject, origin: RequestOrigin): Promise<string[]> {
    const codes = await recoveryCodes.replace(tx, subject.id)
    await factors.announce(tx, subject, 'totp_enabled', { origin })
    return codes
  }

  return {
    start,
    pending,
    finish,

    async begin(caller: Caller, proof: Proof): Promise<{ secret: string; uri: string }> {
      await attempts.countCall('factors', caller.origin)
      await stepUp.requireVerified(caller)
      return stepUp.withProof(caller, proof, (tx, { account }) => start(tx, account, caller.principal.authenticationId))
    },

    /** Turns TOTP on and returns the recovery codes. The calling session keeps its assurance level. */
    async confirm(caller: Caller, code: string): Promise<string[]> {
      const stored = await pending(caller.principal.subject.id, caller.principal.authenticationId)
      return stepUp.withCode(caller, stored, code, (tx, { subject }) => finish(tx, subject, caller.origin))
    },

    async remove(caller: Caller, proof: Proof): Promise<void> {
      await requireOn(caller)
      await stepUp.withProof(caller, proof, async (tx, { subject }) => {
        await totp.remove(tx, subject.id)
        await recoveryCodes.remove(tx, subject.id)
        await factors.announce(tx, subject, 'totp_removed', { origin: caller.origin })
      })
    },

    async replaceRecoveryCodes(caller: Caller, proof: Proof): Promise<string[]> {
      await requireOn(caller)
      return stepUp.withProof(caller, proof, async (tx, { subject }) => {
        const codes = await recoveryCodes.replace(tx, subject.id)
        await factors.announce(tx, subject, 'recovery_codes_replaced', { origin: caller.origin })
        return codes
      })
    },
  }
}

export default decorator('totpEnrolment', NEEDS, createTotpEnrolment)
