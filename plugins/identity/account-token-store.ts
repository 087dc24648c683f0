import { and, desc, eq, gt, isNull, lt, sql } from 'drizzle-orm'
import type { Executor, Transaction } from '../../db/connection.ts'
import { deleteBatch, fromNow, statement } from '../../db/statement.ts'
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
  issue(tx: Transaction, link: Partial<Link> & Pick<Link, 'email'>): Promise<string>
  /** Of simultaneous calls, one returns. The others throw `invalid_link`. The row stays, to show that it was used. */
  consume(tx: Transaction, token: string): Promise<void>
}

export type StoredLink = Link & Pick<Row, 'purpose'> & { used: boolean }

type Shown = { hash: Buffer; purpose: Row['purpose'] }

const issue = statement<Shown & Link & { lifetime: number }>(
  (p) => sql`
    insert into ${accountTokens} (hash, purpose, subject_id, email, password_hash, expires_at)
    values (${p.hash}, ${p.purpose}, ${p.subjectId}, ${p.email}, ${p.passwordHash}, ${fromNow(p.lifetime)})`,
)
const find = statement<{ hash: Buffer }, StoredLink>(
  (p) => sql`
    select purpose, subject_id as "subjectId", email, password_hash as "passwordHash", consumed_at is not null as used
    from ${accountTokens} where hash = ${p.hash} and expires_at > now()`,
)
const consume = statement<Shown, { one: number }>(
  (p) => sql`
    update ${accountTokens} set consumed_at = now(), password_hash = null
    where hash = ${p.hash} and purpose = ${p.purpose} and consumed_at is null and expires_at > now() returning 1 as one`,
)
const voidForSubject = statement<{ subjectId: string }, Pick<Row, 'purpose' | 'email'>>(
  (p) => sql`
    with voided as (delete from ${accountTokens} where subject_id = ${p.subjectId} and consumed_at is null)
    select distinct purpose, email from ${accountTokens} where subject_id = ${p.subjectId}`,
)

const unused = isNull(accountTokens.consumedAt)
const changesOf = (subjectId: string) =>
  and(eq(accountTokens.subjectId, subjectId), eq(accountTokens.purpose, 'email_change'), unused)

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
      async consume(tx, token) {
        if ((await consume(tx, shown(token))).length > 0) return
        throw new Problem('invalid_link', { members: { field: 'token' } })
      },
    }
  }

  const store = {
    emailVerification: tokensFor('email_verification', settings.emailVerificationLifetime),
    passwordReset: tokensFor('password_reset', settings.passwordResetLifetime),
    initialPassword: tokensFor('set_initial_password', settings.initialPasswordLifetime),
    emailChange: tokensFor('email_change', settings.emailChangeLifetime),

    /** Reads a token that has not expired, and spends nothing. Only `consume` makes sure that it is used once. */
    async find(on: Executor, token: string): Promise<StoredLink | undefined> {
      return (await find(on, { hash: keys.tokenHash(token) }))[0]
    },

    /** Gives a registration's spent link to the new account, so that deleting the account erases it. */
    async assign(tx: Transaction, token: string, subjectId: string): Promise<void> {
      await tx
        .update(accountTokens)
        .set({ subjectId })
        .where(eq(accountTokens.hash, keys.tokenHash(token)))
    },

    /** The address that the subject last asked to move to, while the link for it lasts. */
    async pendingEmail(on: Executor, subjectId: string): Promise<string | null | undefined> {
      const { email, expiresAt } = accountTokens
      const live = and(changesOf(subjectId), gt(expiresAt, sql`now()`))
      return (await on.select({ email }).from(accountTokens).where(live).orderBy(desc(expiresAt)).limit(1))[0]?.email
    },

    /** Returns whether there were any. */
    async voidEmailChanges(tx: Transaction, subjectId: string): Promise<boolean> {
      return (await tx.delete(accountTokens).where(changesOf(subjectId)).returning({ one: sql`1` })).length > 0
    },

    /** Voids the unused links, and returns the purposes and recipients of all that the subject had. */
    voidForSubject: (tx: Transaction, subjectId: string): ReturnType<typeof voidForSubject> =>
      voidForSubject(tx, { subjectId }),

    /** Once an address has an owner, nobody's pending registration for it may complete. */
    async voidRegistrations(tx: Transaction, email: string): Promise<void> {
      await tx.delete(accountTokens).where(and(eq(accountTokens.email, email), isNull(accountTokens.subjectId), unused))
    },

    sweep(tx: Transaction, limit: number): Promise<number> {
      return deleteBatch(tx, accountTokens.hash, lt(accountTokens.expiresAt, sql`now()`), limit)
    },
  }
  registry.sweeps.push(store.sweep)
  registry.erasers.push((tx, subjectId) => tx.delete(accountTokens).where(eq(accountTokens.subjectId, subjectId)))
  return store
}

export default decorator('accountTokens', NEEDS, createAccountTokens)
