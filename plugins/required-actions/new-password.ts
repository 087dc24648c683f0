import { decorator, type With } from '../platform/decorator.ts'
import { because } from '../platform/errors.ts'
import type { RequestOrigin } from '../platform/request-origin.ts'
import type { Tokens } from '../sessions/gate.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    newPassword: ReturnType<typeof createNewPassword>
  }
}

const NEEDS = [
  'db',
  'pendingSignIns',
  'passwordPolicy',
  'passwordHasher',
  'attempts',
  'accounts',
  'selfService',
  'sessions',
] as const

/** Sets the new password that an operator has demanded, and goes on with the sign-in. */
function createNewPassword(app: With<typeof NEEDS>) {
  const { db, pendingSignIns, passwordPolicy, passwordHasher, attempts, accounts, selfService, sessions } = app

  async function choose(
    { challenge, newPassword }: { challenge: string; newPassword: string },
    origin: RequestOrigin,
  ): Promise<Tokens> {
    const { account } = await pendingSignIns.read(challenge, 'password_change_required')
    await attempts.countCall('change password', origin)
    passwordPolicy.check(newPassword, account.email, 'newPassword')
    if (account.passwordHash && (await passwordHasher.verify(account.passwordHash, newPassword))) {
      throw because('password_refused', 'unchanged', { field: 'newPassword' })
    }
    const passwordHash = await passwordHasher.hash(newPassword)
    const outcome = await db.transaction(async (tx) => {
      const { evidence, ...owner } = await pendingSignIns.spend(tx, challenge, 'password_change_required')
      await selfService.storePassword(tx, owner, passwordHash, origin)
      // The change has voided all earlier evidence. This sign-in made it, and so goes on at the new version.
      const credentialVersion = (await accounts.findById(tx, evidence.subjectId))?.credentialVersion ?? 0
      return sessions.open(tx, { ...evidence, credentialVersion }, origin)
    })
    return sessions.conclude(outcome)
  }

  return passwordHasher.withLoadShedding(choose)
}

export default decorator('newPassword', NEEDS, createNewPassword)
