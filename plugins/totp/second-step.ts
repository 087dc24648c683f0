import { decorator, type With } from '../platform/decorator.ts'
import { Problem } from '../platform/errors.ts'
import type { RequestOrigin } from '../platform/request-origin.ts'
import type { Tokens } from '../sessions/gate.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    secondStep: ReturnType<typeof createSecondStep>
  }
}

const NEEDS = ['db', 'challenges', 'totp', 'codeCheck', 'sessions'] as const

function createSecondStep({ db, challenges, totp, codeCheck, sessions }: With<typeof NEEDS>) {
  return {
    /** Adds a code to the evidence that waits in a challenge. A wrong code leaves the challenge for another try. */
    async answer({ challenge, code }: { challenge: string; code: string }, origin: RequestOrigin): Promise<Tokens> {
      const first = await challenges.peek(db.pool, challenge)
      const stored = first && (await totp.find(db.pool, first.subjectId))
      if (!stored || stored.pendingSession) throw new Problem('invalid_challenge')

      const outcome = await codeCheck.judge(stored, code, { origin }, async (tx, right) => {
        // Open the session first, since that locks the subject. If the code or the challenge was used already,
        // everything rolls back.
        const opened = await sessions.open(tx, { ...first, amr: [...first.amr, 'otp', 'mfa'] }, origin)
        if (!(await challenges.consume(tx, challenge))) throw new Problem('invalid_challenge')
        await codeCheck.spend(tx, stored, right, origin)
        return opened
      })
      return sessions.conclude(outcome)
    },
  }
}

export default decorator('secondStep', NEEDS, createSecondStep)
