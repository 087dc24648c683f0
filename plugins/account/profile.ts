import { checkProfile, labelOf, type ProfileInput } from '../identity/profile-rules.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { displayEmail } from '../platform/email-address.ts'
import { Problem } from '../platform/errors.ts'
import type { Caller } from './reauthentication.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    profiles: ReturnType<typeof createProfiles>
  }
}

const NEEDS = ['db', 'identityDirectory', 'accounts', 'accountTokens', 'audit', 'reauthentication'] as const

/** What users read and edit about themselves. */
function createProfiles({
  db,
  identityDirectory,
  accounts,
  accountTokens,
  audit,
  reauthentication,
}: With<typeof NEEDS>) {
  async function read(caller: Caller) {
    const account = await reauthentication.accountOf(caller)
    const { subjectId: id, email, emailVerified, username, name, givenName, familyName, locale } = account
    const subject = await identityDirectory.findSubject(db.pool, id)
    if (!subject) throw new Problem('invalid_token')
    const pending = await accountTokens.pendingEmail(db.pool, id)
    const usable = await accounts.findForPassword(db.pool, id)
    return {
      ...{ id, email, emailVerified, username, name, givenName, familyName, locale },
      displayEmail: email && displayEmail(email),
      pendingEmail: pending ? displayEmail(pending) : null,
      label: labelOf(account),
      password: !usable ? ('unavailable' as const) : usable.passwordHash ? ('set' as const) : ('none' as const),
      attributes: (await accounts.attributesOf(db.pool, id)) ?? {},
      roles: [...caller.principal.roles],
      groups: [...caller.principal.groups],
      createdAt: subject.createdAt.toISOString(),
    }
  }

  return {
    read,

    /** Only operators set a username, since "taken" would show who has an account. */
    async update(caller: Caller, { name, givenName, familyName, locale }: ProfileInput): ReturnType<typeof read> {
      const changes = checkProfile({ name, givenName, familyName, locale })
      await db.transaction(async (tx) => {
        const { subject, account } = await reauthentication.lockOwner(tx, caller)
        const fields = (Object.keys(changes) as (keyof typeof changes)[]).filter((key) => changes[key] !== account[key])
        if (fields.length === 0) return
        await accounts.update(tx, subject.id, changes)
        await identityDirectory.updateSubject(tx, subject)
        // A user can make any number of these, so they are sampled.
        const detail = { fields: fields.join(' ') }
        await audit.record(tx, {
          kind: 'profile_changed',
          subjectId: subject.id,
          detail,
          origin: caller.origin,
          sampled: true,
        })
      })
      return read(caller)
    },
  }
}

export default decorator('profiles', NEEDS, createProfiles)
