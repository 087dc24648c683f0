import type { Transaction } from '../../db/connection.ts'
import { refused, type Verdict } from '../lockout/attempts.ts'
import type { Bucket } from '../lockout/lockout-store.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { because, Problem } from '../platform/errors.ts'
import type { RequestOrigin } from '../platform/request-origin.ts'
import { loadTotp, readCode, recoveryCodeHash, type TypedCode } from './one-time-codes.ts'
import { MAX_FAILURES, type StoredTotp } from './totp-store.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    codeCheck: ReturnType<typeof createCodeCheck>
  }
}

const NEEDS = [
  'db',
  'identityDirectory',
  'accounts',
  'audit',
  'totp',
  'recoveryCodes',
  'lockout',
  'mailTo',
  'attempts',
] as const

/** Names a code that was found to be right: the time step of a TOTP code, or the hash of a recovery code in base64. */
export type RightCode = number | string

/** Runs for a right code. It must lock the subject and then call `spend`, which throws if the code was used already. */
export type Accept<Result> = (tx: Transaction, code: RightCode) => Promise<Result>

const WARN_AT = 10

/** The one place where a TOTP or recovery code is judged. */
function createCodeCheck({
  db,
  identityDirectory,
  accounts,
  totp,
  recoveryCodes,
  lockout,
  audit,
  mailTo,
  attempts,
}: With<typeof NEEDS>) {
  let loading: ReturnType<typeof loadTotp> | undefined
  const library = (): ReturnType<typeof loadTotp> => (loading ??= loadTotp())

  /** The caller holds the subject's lock. Throws if the code was used meanwhile. */
  async function spend(tx: Transaction, stored: StoredTotp, code: RightCode, origin: RequestOrigin): Promise<void> {
    const { subjectId } = stored
    if (typeof code === 'number') {
      if (!(await totp.spend(tx, stored, code))) throw refused('spent_code')
      return
    }
    if (!(await recoveryCodes.spend(tx, subjectId, Buffer.from(code, 'base64')))) throw refused('spent_code')
    await totp.clearFailures(tx, subjectId)
    await notify(tx, subjectId, 'recovery_code_used')
    await audit.record(tx, { kind: 'recovery_code_used', subjectId, origin })
  }

  async function notify(
    tx: Transaction,
    subjectId: string,
    kind: 'recovery_code_used' | 'codes_failing',
  ): Promise<void> {
    const account = await accounts.findById(tx, subjectId)
    if (account) await mailTo(tx, kind, account)
  }

  async function countFailure(tx: Transaction, subjectId: string): Promise<void> {
    await identityDirectory.holdSubject(tx, subjectId)
    const failures = await totp.countFailure(tx, subjectId)
    if (failures === WARN_AT || failures === MAX_FAILURES) await notify(tx, subjectId, 'codes_failing')
  }

  async function check<Result>(stored: StoredTotp, code: TypedCode, accept: Accept<Result>): Promise<Verdict<Result>> {
    const { subjectId } = stored
    if (code.kind === 'recovery') {
      const hash = recoveryCodeHash(subjectId, code.text)
      if (!(await recoveryCodes.has(db.pool, subjectId, hash))) return { subjectId, refusal: 'wrong_code' }
      return { subjectId, accept: (tx) => accept(tx, hash.toString('base64')) }
    }
    if (stored.failures >= MAX_FAILURES) return { subjectId, refusal: 'totp_blocked' }
    const step = (await library()).stepOf(totp.keyOf(stored), code.text)
    if (step === undefined) return { subjectId, refusal: 'wrong_code' }
    if (step <= stored.lastStep) return { subjectId, refusal: 'spent_code' }
    return { subjectId, accept: (tx) => accept(tx, step) }
  }

  /**
   * A bucket for each kind of code, so that guesses at TOTP cannot keep a recovery code out. And one for each TOTP
   * secret, so that wrong codes from an old phone do not count against a new one.
   */
  function bucketOf({ subjectId, sealed }: StoredTotp, kind: TypedCode['kind']): Bucket {
    return lockout.codeBucket(kind === 'totp' ? Buffer.from(sealed).toString('hex') : kind, subjectId)
  }

  return {
    library,
    bucketOf,
    spend,

    /** Throws `invalid_code` for a wrong or used code, and for any code during a lockout. */
    async judge<Result>(
      stored: StoredTotp,
      typed: string,
      { origin, sessionId }: { origin: RequestOrigin; sessionId?: string },
      accept: Accept<Result>,
    ): Promise<Result> {
      const code = readCode(typed)
      const judged = attempts.judge({
        origin,
        bucket: bucketOf(stored, code.kind),
        subjectId: stored.subjectId,
        sessionId,
        secondFactor: true,
        failureEvent: 'second_factor_failed',
        check: () => check(stored, code, accept),
        onFailure: (tx) => countFailure(tx, stored.subjectId),
      })
      return judged.catch((error: unknown) => {
        if (!(error instanceof Problem && error.code === 'invalid_credentials')) throw error
        // Waiting does not end this block, and whoever gets this far has shown the password.
        const blocked = code.kind === 'totp' && stored.failures >= MAX_FAILURES
        throw blocked ? because('invalid_code', 'blocked') : new Problem('invalid_code')
      })
    },
  }
}

export default decorator('codeCheck', NEEDS, createCodeCheck)
