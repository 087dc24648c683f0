import type { Transaction } from '../../db/connection.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { Problem } from '../platform/errors.ts'
import type { StoredTotp } from '../totp/totp-store.ts'
import type { Caller, Owner } from './reauthentication.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    stepUp: ReturnType<typeof createStepUp>
  }
}

const NEEDS = ['db', 'reauthentication', 'codeCheck', 'factors'] as const

export interface Proof {
  password: string
  /** A TOTP or recovery code. */
  code?: string | undefined
}

/** For this long after it began, a multi-factor session is itself fresh proof of a second factor. */
const FRESH_MS = 5 * 60_000

/** What a signed-in user must show before a change that a stolen session should not be able to make. */
function createStepUp({ db, reauthentication, codeCheck, factors }: With<typeof NEEDS>) {
  /**
   * Runs `work` if the code is right. A wrong code is not a 401, which would tell the client that its access token is
   * bad.
   */
  async function withCode<Result>(
    caller: Caller,
    stored: StoredTotp,
    code: string,
    work: (tx: Transaction, owner: Owner) => Promise<Result>,
    before?: (tx: Transaction) => Promise<void>,
  ): Promise<Result> {
    const from = { origin: caller.origin, sessionId: caller.principal.authenticationId }
    const judged = codeCheck.judge(stored, code, from, async (tx, spend) => {
      await before?.(tx)
      const owner = await reauthentication.lockOwner(tx, caller)
      await spend()
      return work(tx, owner)
    })
    return judged.catch((error: unknown) => {
      if (!(error instanceof Problem && error.code === 'invalid_code')) throw error
      throw new Problem('wrong_code', { detail: error.message, members: { field: 'code' } })
    })
  }

  return {
    withCode,

    /**
     * Factors need a verified address. Otherwise its real owner could later find a stranger's factor on the account.
     */
    async requireVerified(caller: Caller): Promise<void> {
      if (!(await reauthentication.accountOf(caller)).emailVerified) throw new Problem('email_not_verified')
    },

    /**
     * Runs `work` once the caller has given the password, and a second factor if the account has one. `before` runs
     * before the subject is locked, and is the place to lock buckets or mail quotas.
     */
    async withProof<Result>(
      caller: Caller,
      proof: Proof,
      work: (tx: Transaction, owner: Owner) => Promise<Result>,
      before?: (tx: Transaction) => Promise<void>,
    ): Promise<Result> {
      const { subject, assurance, authenticatedAt } = caller.principal
      const stored = proof.code ? await factors.activeTotp(db.pool, subject.id) : undefined
      if (stored && proof.code) {
        // The password first, or a stolen session alone could run up the count of wrong codes.
        await reauthentication.withPassword(caller, proof.password, (_tx, lock) => lock())
        return withCode(caller, stored, proof.code, work, before)
      }
      const fresh = assurance === 'multi_factor' && Date.now() - Date.parse(authenticatedAt) < FRESH_MS
      return reauthentication.withPassword(caller, proof.password, async (tx, lock) => {
        await before?.(tx)
        const owner = await lock()
        if (!fresh && (await factors.hasFactor(tx, subject.id))) throw new Problem('fresh_proof_required')
        return work(tx, owner)
      })
    },
  }
}

export default decorator('stepUp', NEEDS, createStepUp)
