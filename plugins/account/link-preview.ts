import type { StoredLink } from '../identity/account-token-store.ts'
import { labelOf } from '../identity/profile-rules.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { displayEmail } from '../platform/email-address.ts'
import type { RequestOrigin } from '../platform/request-origin.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    linkPreview: ReturnType<typeof createLinkPreview>
  }
}

const NEEDS = ['accounts', 'db', 'mailedLinks', 'passkeys'] as const

export interface LinkPreview extends Pick<StoredLink, 'purpose' | 'email' | 'subjectId'> {
  displayEmail: string | null
  label: string
  hasPassword: boolean
  needsNewPassword: boolean
  hasPasskeys: boolean
}

/** What a page shows before a link is used. Only the holder of the link learns it, and nothing is spent. */
function createLinkPreview({ db, mailedLinks, passkeys, accounts }: With<typeof NEEDS>) {
  return async (token: string, origin: RequestOrigin): Promise<LinkPreview> => {
    const { purpose, email, subjectId, passwordHash } = await mailedLinks.open(undefined, token, origin)
    const account = subjectId && (await accounts.findById(db.pool, subjectId))
    const setsPassword = purpose === 'password_reset' || purpose === 'set_initial_password'
    return {
      purpose,
      email,
      displayEmail: email && displayEmail(email),
      label: account ? labelOf(account) : displayEmail(email ?? ''),
      hasPassword: !!(subjectId ? (await accounts.findForPassword(db.pool, subjectId))?.passwordHash : passwordHash),
      subjectId,
      needsNewPassword: setsPassword || (!subjectId && !passwordHash),
      hasPasskeys: !!subjectId && (await passkeys.list(db.pool, subjectId)).length > 0,
    }
  }
}

export default decorator('linkPreview', NEEDS, createLinkPreview)
