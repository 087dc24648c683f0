import { and, eq, getTableColumns, lt, or, sql } from 'drizzle-orm'
import type { Executor, Transaction } from '../../db/connection.ts'
import { deleteBatch, fromNow } from '../../db/statement.ts'
import { accounts } from '../../schema/accounts.ts'
import { passkeys, spentCeremonies } from '../../schema/passkeys.ts'
import { decorator, type With } from '../platform/decorator.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    passkeys: ReturnType<typeof createPasskeys>
  }
}

const NEEDS = ['credentialChanges', 'registry'] as const

/** Each passkey has a binding of its own, whose `provider_subject` is the passkey's id. */
export const PASSKEY_PROVIDER = 'passkey'

export type Passkey = typeof passkeys.$inferSelect
export type LoginPasskey = Passkey & { credentialVersion: number }

/**
 * Seconds to remember a used challenge. It is far longer than a challenge lasts, since a replica's clock may differ
 * from the database's.
 */
const REMEMBER_SPENT = 86_400

function createPasskeys({ credentialChanges, registry }: With<typeof NEEDS>) {
  credentialChanges.voids('passkeys', (tx, { subjectId }) =>
    tx.update(passkeys).set({ suspended: true }).where(eq(passkeys.subjectId, subjectId)),
  )

  const store = {
    /** False if the credential is registered already, to anyone. */
    async add(tx: Transaction, passkey: typeof passkeys.$inferInsert): Promise<boolean> {
      return (await tx.insert(passkeys).values(passkey).onConflictDoNothing().returning({ id: passkeys.id })).length > 0
    },

    list(on: Executor, subjectId: string): Promise<Passkey[]> {
      return on
        .select()
        .from(passkeys)
        .where(eq(passkeys.subjectId, subjectId))
        .orderBy(passkeys.createdAt, passkeys.id)
    },

    /**
     * Reads the credential version in the same statement, so that `sessions.open` notices a reset that suspends the
     * passkey afterwards.
     */
    async findForLogin(on: Executor, credentialId: string): Promise<LoginPasskey | undefined> {
      const [passkey] = await on
        .select({ ...getTableColumns(passkeys), credentialVersion: accounts.credentialVersion })
        .from(passkeys)
        .innerJoin(accounts, eq(accounts.subjectId, passkeys.subjectId))
        .where(eq(passkeys.credentialId, credentialId))
      return passkey
    },

    /** False if the counter did not rise, which is the sign of a cloned authenticator. Many keep it at 0. */
    async recordUse(tx: Transaction, id: string, counter: number): Promise<boolean> {
      const used = await tx
        .update(passkeys)
        .set({ counter, lastUsedAt: sql`now()` })
        .where(and(eq(passkeys.id, id), or(lt(passkeys.counter, counter), eq(passkeys.counter, 0))))
        .returning({ id: passkeys.id })
      return used.length > 0
    },

    async update(tx: Transaction, id: string, changes: Partial<Pick<Passkey, 'name' | 'suspended'>>): Promise<void> {
      await tx.update(passkeys).set(changes).where(eq(passkeys.id, id))
    },

    async remove(tx: Transaction, id: string): Promise<void> {
      await tx.delete(passkeys).where(eq(passkeys.id, id))
    },

    /** Marks a WebAuthn challenge as used. False if it was used before. */
    async spendCeremony(tx: Transaction, challenge: string): Promise<boolean> {
      const spent = await tx
        .insert(spentCeremonies)
        .values({ challenge, expiresAt: fromNow(REMEMBER_SPENT) })
        .onConflictDoNothing()
        .returning()
      return spent.length > 0
    },

    sweep(tx: Transaction, limit: number): Promise<number> {
      return deleteBatch(tx, spentCeremonies.challenge, lt(spentCeremonies.expiresAt, sql`now()`), limit)
    },
  }
  registry.sweeps.push(store.sweep)
  return store
}

export default decorator('passkeys', NEEDS, createPasskeys)
