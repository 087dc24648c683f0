import { randomBytes } from 'node:crypto'
import { decorator, type With } from '../platform/decorator.ts'
import { displayEmail } from '../platform/email-address.ts'
import { because } from '../platform/errors.ts'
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

  return {
    async begin(caller: Caller, proof: Proof): Promise<{ secret: string; uri: string }> {
      await attempts.countCall('factors', caller.origin)
      await stepUp.requireVerified(caller)
      // The parameters that every authenticator app supports.
      const key = { secret: randomBytes(20), algorithm: 'SHA1', digits: 6, period: 30 } as const
      const email = await stepUp.withProof(caller, proof, async (tx, { account }) => {
        if (await totp.begin(tx, account.subjectId, key, caller.principal.authenticationId)) return account.email
        throw because('conflict', 'totp_on')
      })
      return (await codeCheck.library()).describe(key, settings.productName, displayEmail(email))
    },

    /** Turns TOTP on and returns the recovery codes. The calling session keeps its assurance level. */
    async confirm(caller: Caller, code: string): Promise<string[]> {
      const stored = await totp.find(db.pool, caller.principal.subject.id)
      if (stored?.pendingSession !== caller.principal.authenticationId || stored.age > PENDING_LIFETIME) {
        throw because('conflict', 'no_setup')
      }
      return stepUp.withCode(caller, stored, code, async (tx, { subject }) => {
        const codes = await recoveryCodes.replace(tx, subject.id)
        await factors.announce(tx, subject, 'totp_enabled', { origin: caller.origin })
        return codes
      })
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
