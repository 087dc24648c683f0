import type { Transaction } from '../../db/connection.ts'
import type { Envelope } from '../mail/outbox-store.ts'
import { decorator, type With } from '../platform/decorator.ts'
import type { RequestOrigin } from '../platform/request-origin.ts'
import type { Account } from './account-store.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    mailTo: ReturnType<typeof createMailTo>
  }
}

const NEEDS = ['mailer'] as const

type Recipient = Pick<Account, 'email' | 'locale'> & { subjectId: string | null }

/** Queues a mail to an account, in its own language or else in that of the request that caused it. An account with no address gets none. */
function createMailTo({ mailer }: With<typeof NEEDS>) {
  return async (
    tx: Transaction,
    kind: Envelope['kind'],
    { email, locale, subjectId }: Recipient,
    origin?: RequestOrigin,
    rest?: Pick<Envelope, 'token' | 'bulk' | 'returnTo' | 'params'>,
  ): Promise<void> => {
    if (email) await mailer.queue(tx, { ...rest, kind, to: email, subjectId, locale: locale ?? origin?.languages })
  }
}

export default decorator('mailTo', NEEDS, createMailTo)
