import type { StoredLink } from '../identity/account-token-store.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { displayEmail } from '../platform/email-address.ts'
import type { RequestOrigin } from '../platform/request-origin.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    linkPreview: ReturnType<typeof createLinkPreview>
  }
}

const NEEDS = ['db', 'mailedLinks', 'passkeys'] as const

export interface LinkPreview extends Pick<StoredLink, 'purpose' | 'email' | 'subjectId'> {
  displayEmail: string
  needsNewPassword: boolean
  hasPasskeys: boolean
}

/** What a page shows before a link is used. Only the holder of the link learns it, and nothing is spent. */
function createLinkPreview({ db, mailedLinks, passkeys }: With<typeof NEEDS>) {
  return async (token: string, origin: RequestOrigin): Promise<LinkPreview> => {
    const { purpose, email, subjectId, passwordHash } = await mailedLinks.open(undefined, token, origin)
    const setsPassword = purpose === 'password_reset' || purpose === 'set_initial_password'
    return {
      purpose,
      email,
      displayEmail: displayEmail(email),
      subjectId,
      needsNewPassword: setsPassword || (!subjectId && !passwordHash),
      hasPasskeys: !!subjectId && (await passkeys.list(db.pool, subjectId)).length > 0,
    }
  }
}

export default decorator('linkPreview', NEEDS, createLinkPreview)
