import type { Transaction } from '../../db/connection.ts'
import type { Link, Purpose } from '../identity/account-token-store.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { Problem } from '../platform/errors.ts'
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
      await lockout.freeMail(tx, purpose, email)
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
     * Reads a link without spending it. Only invalid links count against the IP address, and a valid one is never
     * refused.
     */
    async open(links: Purpose, token: string, origin: RequestOrigin): Promise<Link> {
      try {
        return await links.peek(db.pool, token)
      } catch (error) {
        if (error instanceof Problem && error.code === 'invalid_link') {
          await attempts.count(lockout.invalidLinkQuota(origin))
        }
        throw error
      }
    },
  }
}

export default decorator('mailedLinks', NEEDS, createMailedLinks)
