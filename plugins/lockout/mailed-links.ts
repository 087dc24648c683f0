import type { Transaction } from '../../db/connection.ts'
import type { Purpose, StoredLink } from '../identity/account-token-store.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { because } from '../platform/errors.ts'
import type { RequestOrigin } from '../platform/request-origin.ts'
import { MAIL_WINDOW } from './lockout-store.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    mailedLinks: ReturnType<typeof createMailedLinks>
  }
}

const NEEDS = ['db', 'accountTokens', 'lockout', 'attempts', 'credentialChanges'] as const

/**
 * The limits on mailed links. A stranger can use up a recipient's quota, so the quota counts only links that still
 * work: anyone who is refused another mail already has a working link in their mailbox.
 */
function createMailedLinks({ db, accountTokens, lockout, attempts, credentialChanges }: With<typeof NEEDS>) {
  credentialChanges.voids('links', async (tx, { subjectId }) => {
    for (const { purpose, email } of await accountTokens.voidForSubject(tx, subjectId)) {
      // An account chooses the recipient of this link, and could flood it by voiding its own links.
      if (email && purpose !== 'email_change') await lockout.freeMail(tx, purpose, email)
    }
  })

  return {
    /**
     * Counts one mail against the recipient's quota, or returns false. It locks the quota, so call it before locking
     * the subject.
     */
    mayMail(tx: Transaction, { name, lifetime }: Purpose, email: string): Promise<boolean> {
      return lockout.spendMail(tx, name, email, { window: Math.min(lifetime, MAIL_WINDOW) })
    },

    /**
     * Reads a link without spending it: one of this purpose or, with none given, of any. Only invalid links count
     * against the IP address, and a valid one is never refused.
     */
    async open(links: Purpose | undefined, token: string, origin: RequestOrigin): Promise<StoredLink> {
      const stored = await accountTokens.find(db.pool, token)
      const link = !links || stored?.purpose === links.name ? stored : undefined
      if (link && !link.used) return link
      if (!link) await attempts.count(lockout.invalidLinkQuota(origin))
      throw because('invalid_link', link ? 'used' : 'expired', { field: 'token' })
    },
  }
}

export default decorator('mailedLinks', NEEDS, createMailedLinks)
