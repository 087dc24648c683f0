import { decorator, type With } from '../platform/decorator.ts'
import { displayEmail } from '../platform/email-address.ts'
import { badField, Problem } from '../platform/errors.ts'
import type { Caller } from './reauthentication.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    profiles: ReturnType<typeof createProfiles>
  }
}

const NEEDS = ['db', 'identityDirectory', 'accounts', 'accountTokens', 'audit', 'reauthentication'] as const

export interface Profile {
  id: string
  email: string
  displayEmail: string
  emailVerified: boolean
  pendingEmail: string | null
  locale: string | null
  createdAt: string
}

function checkLocale(tag: string): string {
  try {
    if (tag.length <= 35) return new Intl.Locale(tag.trim().replaceAll('_', '-')).baseName
  } catch {
    // It is refused below.
  }
  throw badField('invalid_request', 'locale', 'must be a language tag such as de or pt-BR, of at most 35 characters')
}

/** What users read and edit about themselves. */
function createProfiles({
  db,
  identityDirectory,
  accounts,
  accountTokens,
  audit,
  reauthentication,
}: With<typeof NEEDS>) {
  async function read(caller: Caller): Promise<Profile> {
    const { subjectId: id, email, emailVerified, locale } = await reauthentication.accountOf(caller)
    const subject = await identityDirectory.findSubject(db.pool, id)
    if (!subject) throw new Problem('invalid_token')
    const pending = await accountTokens.pendingEmail(db.pool, id)
    return {
      id,
      email,
      displayEmail: displayEmail(email),
      emailVerified,
      pendingEmail: pending ? displayEmail(pending) : null,
      locale,
      createdAt: subject.createdAt.toISOString(),
    }
  }

  return {
    read,

    async update(caller: Caller, changes: { locale?: string | null }): Promise<Profile> {
      if (changes.locale === undefined) return read(caller)
      const locale = changes.locale === null ? null : checkLocale(changes.locale)
      await db.transaction(async (tx) => {
        const { subject, account } = await reauthentication.lockOwner(tx, caller)
        if (account.locale === locale) return
        await accounts.setLocale(tx, subject.id, locale)
        await audit.record(tx, { kind: 'profile_changed', subjectId: subject.id, origin: caller.origin })
      })
      return read(caller)
    },
  }
}

export default decorator('profiles', NEEDS, createProfiles)
