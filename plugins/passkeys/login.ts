import { refused, type Verdict } from '../lockout/attempts.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { because, reword } from '../platform/errors.ts'
import type { RequestOrigin } from '../platform/request-origin.ts'
import { randomToken } from '../platform/secrets.ts'
import type { Outcome, Tokens } from '../sessions/gate.ts'
import { type LoginPasskey, PASSKEY_PROVIDER } from './passkey-store.ts'
import type { CredentialJson } from './webauthn.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    passkeyLogin: ReturnType<typeof createPasskeyLogin>
  }
}

const NEEDS = ['db', 'lockout', 'webauthn', 'passkeys', 'totp', 'attempts', 'sessions'] as const

function createPasskeyLogin({ db, webauthn, passkeys, totp, lockout, attempts, sessions }: With<typeof NEEDS>) {
  async function check(
    credential: CredentialJson,
    passkey: LoginPasskey | undefined,
    origin: RequestOrigin,
  ): Promise<Verdict<Outcome>> {
    const proven = passkey && (await webauthn.verifyAssertion(credential, passkey))
    // Anyone can send a credential's id, so the failure is not recorded against its owner.
    if (!proven) return { subjectId: null, refusal: passkey ? 'bad_assertion' : 'unknown_passkey' }
    const { id, subjectId, credentialVersion } = passkey
    if (passkey.suspended) return { subjectId, refusal: 'passkey_suspended' }

    const evidence = {
      subjectId,
      provider: PASSKEY_PROVIDER,
      providerSubject: id,
      credentialVersion,
      amr: ['pop', 'mfa'],
    }
    return {
      subjectId,
      async accept(tx) {
        const opened = await sessions.open(tx, evidence, origin)
        if (!(await passkeys.spendCeremony(tx, proven.challenge))) throw refused('replayed_assertion')
        if (!(await passkeys.recordUse(tx, id, proven.counter))) throw refused('cloned_passkey')
        await totp.clearFailures(tx, subjectId)
        return opened
      },
    }
  }

  return {
    /** With `subjectId`, a passkey of any other account is refused, so that giving proof never switches accounts. */
    async login(
      { credential, subjectId }: { credential: CredentialJson; subjectId?: string },
      origin: RequestOrigin,
    ): Promise<Tokens> {
      const passkey = await passkeys.findForLogin(db.pool, credential.id)
      if (
        subjectId &&
        passkey &&
        passkey.subjectId !== subjectId &&
        (await webauthn.verifyAssertion(credential, passkey))
      ) {
        throw because('invalid_passkey', 'other_account')
      }
      const judged = attempts.judge({
        origin,
        // A signature cannot be guessed, so each attempt gets a new bucket. Failures add up only per IP address, and
        // nobody can lock the owner out.
        bucket: lockout.codeBucket('passkey', randomToken()),
        subjectId: passkey?.subjectId,
        failureEvent: 'login_failed',
        sampled: true,
        check: () => check(credential, passkey, origin),
      })
      const outcome = await judged.catch(reword('invalid_credentials', 'invalid_passkey'))
      return sessions.conclude(outcome)
    },
  }
}

export default decorator('passkeyLogin', NEEDS, createPasskeyLogin)
