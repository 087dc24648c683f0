import type { Transaction } from '../../db/connection.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { because } from '../platform/errors.ts'
import type { RequestOrigin } from '../platform/request-origin.ts'
import { deviceNamer } from '../sessions/device-name.ts'
import type { Caller, Owner } from './reauthentication.ts'
import type { Proof } from './step-up.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    selfService: ReturnType<typeof createSelfService>
  }
}

const NEEDS = [
  'db',
  'passwordHasher',
  'identityDirectory',
  'accounts',
  'sessionStore',
  'audit',
  'passwordPolicy',
  'mailTo',
  'attempts',
  'reauthentication',
  'deletion',
  'stepUp',
  'credentialChanges',
] as const

export interface SessionView {
  id: string
  current: boolean
  device: string
  userAgent: string | null
  address: string | null
  assurance: 'single_factor' | 'multi_factor'
  authenticatedAt: string
  lastUsedAt: string
}

function createSelfService(app: With<typeof NEEDS>) {
  const { db, passwordPolicy, passwordHasher, identityDirectory, accounts, credentialChanges, sessionStore } = app
  const { audit, mailTo, attempts, reauthentication, deletion, stepUp } = app

  /** For a password that its owner has chosen. The caller holds the subject's lock. */
  async function storePassword(
    tx: Transaction,
    { subject, account }: Owner,
    passwordHash: string,
    origin: RequestOrigin,
    keepSession?: string,
  ): Promise<void> {
    const subjectId = subject.id
    await accounts.setPassword(tx, subjectId, passwordHash)
    await identityDirectory.updateSubject(tx, subject)
    await credentialChanges.apply(tx, { kind: 'password_changed', subjectId, keepSession })
    await mailTo(tx, 'password_changed', account, origin)
    await audit.record(tx, { kind: 'password_changed', subjectId, origin })
  }

  return {
    storePassword,

    async sessions(subjectId: string, currentId?: string): Promise<SessionView[]> {
      const deviceOf = await deviceNamer()
      return (await sessionStore.listLive(db.pool, subjectId)).map(
        ({ id, userAgent, address, assurance, ...times }) => ({
          id,
          current: id === currentId,
          device: deviceOf(userAgent),
          userAgent,
          address,
          assurance,
          authenticatedAt: times.authenticatedAt.toISOString(),
          lastUsedAt: times.lastUsedAt.toISOString(),
        }),
      )
    },

    /** Ends one of the caller's sessions or, with no id, all but the calling one. */
    async endSessions(caller: Caller, id?: string): Promise<void> {
      const filter = id ? { id } : { except: caller.principal.authenticationId }
      await sessionStore.queued(caller.principal.subject.id, () =>
        db.transaction(async (tx) => {
          const { subject } = await reauthentication.lockOwner(tx, caller)
          const count = await sessionStore.revoke(tx, subject.id, 'sessions_ended', filter)
          if (count === 0 && id) throw because('not_found', 'session')
          if (count === 0) return
          await audit.record(tx, {
            kind: 'sessions_ended',
            subjectId: subject.id,
            detail: { count },
            origin: caller.origin,
          })
        }),
      )
    },

    async changePassword(caller: Caller, input: { currentPassword?: string; newPassword: string }): Promise<void> {
      await attempts.countCall('change password', caller.origin)
      passwordPolicy.check(
        input.newPassword,
        (await reauthentication.accountOf(caller)).email,
        'newPassword',
        input.currentPassword,
      )
      // Hash before checking the current password. Afterwards, the extra time would show during a lockout that a guess
      // was right.
      const passwordHash = await passwordHasher.hash(input.newPassword)
      await stepUp.withFirstFactor(caller, input.currentPassword, async (tx, lock) => {
        const owner = await lock()
        if (!(await accounts.findForPassword(tx, owner.subject.id))) throw because('conflict', 'no_password')
        await storePassword(tx, owner, passwordHash, caller.origin, caller.principal.authenticationId)
      })
    },

    async deleteAccount(caller: Caller, proof: Proof): Promise<void> {
      await attempts.countCall('delete account', caller.origin)
      await stepUp.withProof(caller, proof, async (tx, { subject, account }) => {
        await deletion.erase(tx, subject)
        await mailTo(tx, 'account_deleted', { ...account, subjectId: null }, caller.origin)
      })
    },
  }
}

export default decorator('selfService', NEEDS, createSelfService)
