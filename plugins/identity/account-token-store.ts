import { and, eq, isNull, lt, type SQL, sql } from 'drizzle-orm'
import type { Executor, Transaction } from '../../db/connection.ts'
import { deleteBatch, fromNow, type Placeholders, statement } from '../../db/statement.ts'
import { accountTokens } from '../../schema/account-tokens.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { Problem } from '../platform/errors.ts'
import { randomToken } from '../platform/secrets.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    accountTokens: ReturnType<typeof createAccountTokens>
  }
}

const NEEDS = ['settings', 'keys', 'registry'] as const

type Row = typeof accountTokens.$inferSelect
export type Link = Pick<Row, 'subjectId' | 'email' | 'passwordHash'>

/** The tokens of one purpose. No caller names a purpose, so none can pass one kind of token for another. */
export interface Purpose {
  name: Row['purpose']
  /** In seconds. */
  lifetime: number
  issue(tx: Transaction, link: Partial<Link> & { email: string }): Promise<string>
  /** Reads a usable token without spending it. Only `consume` makes sure that a token is used once. */
  peek(on: Executor, token: string): Promise<Link>
  /** Of simultaneous calls, one returns. The others throw `invalid_link`. */
  consume(tx: Transaction, token: string): Promise<Link>
}

type Shown = { hash: Buffer; purpose: Row['purpose'] }

const LINK = sql`subject_id as "subjectId", email, password_hash as "passwordHash"`
const usable = (p: Placeholders<Shown>): SQL =>
  sql`hash = ${p.hash} and purpose = ${p.purpose} and consumed_at is null and expires_at > now()`

const issue = statement<Shown & Link & { lifetime: number }>(
  (p) => sql`
    insert into ${accountTokens} (hash, purpose, subject_id, email, password_hash, expires_at)
    values (${p.hash}, ${p.purpose}, ${p.subjectId}, ${p.email}, ${p.passwordHash}, ${fromNow(p.lifetime)})`,
)
const peek = statement<Shown, Link>((p) => sql`select ${LINK} from ${accountTokens} where ${usable(p)}`)
const consume = statement<Shown, Link>(
  (p) => sql`update ${accountTokens} set consumed_at = now() where ${usable(p)} returning ${LINK}`,
)
const voidForSubject = statement<{ subjectId: string }, Pick<Row, 'purpose' | 'email'>>(
  (p) => sql`
    with voided as (delete from ${accountTokens} where subject_id = ${p.subjectId} returning purpose, email)
    select distinct * from voided`,
)

function found([link]: Link[]): Link {
  if (!link) throw new Problem('invalid_link', { members: { field: 'token' } })
  return link
}

function createAccountTokens({ settings, keys, registry }: With<typeof NEEDS>) {
  function tokensFor(purpose: Row['purpose'], lifetime: number): Purpose {
    const shown = (token: string): Shown => ({ hash: keys.tokenHash(token), purpose })
    return {
      name: purpose,
      lifetime,
      async issue(tx, { subjectId = null, email, passwordHash = null }) {
        const token = randomToken()
        await issue(tx, { ...shown(token), subjectId, email, passwordHash, lifetime })
        return token
      },
      peek: async (on, token) => found(await peek(on, shown(token))),
      consume: async (tx, token) => found(await consume(tx, shown(token))),
    }
  }

  const store = {
    emailVerification: tokensFor('email_verification', settings.emailVerificationLifetime),
    passwordReset: tokensFor('password_reset', settings.passwordResetLifetime),
    initialPassword: tokensFor('set_initial_password', settings.initialPasswordLifetime),
    emailChange: tokensFor('email_change', settings.emailChangeLifetime),

    /** Returns the purposes and recipients of the links that it voided. */
    voidForSubject: (tx: Transaction, subjectId: string): ReturnType<typeof voidForSubject> =>
      voidForSubject(tx, { subjectId }),

    /** Once an address has an owner, nobody's pending registration for it may complete. */
    async voidRegistrations(tx: Transaction, email: string): Promise<void> {
      await tx.delete(accountTokens).where(and(eq(accountTokens.email, email), isNull(accountTokens.subjectId)))
    },

    sweep(tx: Transaction, limit: number): Promise<number> {
      return deleteBatch(tx, accountTokens.hash, lt(accountTokens.expiresAt, sql`now()`), limit)
    },
  }
  registry.sweeps.push(store.sweep)
  return store
}

export default decorator('accountTokens', NEEDS, createAccountTokens)
