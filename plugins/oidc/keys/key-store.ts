import { and, asc, eq, getTableColumns, isNull, lt, sql } from 'drizzle-orm'
import type { Executor, Transaction } from '../../../db/connection.ts'
import { deleteBatch, fromNow } from '../../../db/statement.ts'
import { signingKeys } from '../../../schema/applications.ts'
import { decorator, type With } from '../../platform/decorator.ts'

declare module '../../platform/decorator.ts' {
  interface Decorators {
    keyStore: ReturnType<typeof createKeyStore>
  }
}

const NEEDS = ['registry'] as const

export type StoredKey = typeof signingKeys.$inferSelect
export type NewKey = Pick<StoredKey, 'kid' | 'alg' | 'publicJwk' | 'sealed'>

/** What a private key is sealed with. */
export const keyContext = (kid: string): string => `signing key ${kid}`

const KEYS_LOCK = 0x6b657973

function createKeyStore({ registry }: With<typeof NEEDS>) {
  registry.sealed.push({ id: signingKeys.kid, sealed: signingKeys.sealed, context: keyContext })
  registry.sweeps.push((tx, limit) => deleteBatch(tx, signingKeys.kid, lt(signingKeys.expiresAt, sql`now()`), limit))

  return {
    /** The published keys, in the order in which they sign. `signsIn` is in seconds, and negative once a key's time has come. */
    list(on: Executor): Promise<(StoredKey & { signsIn: number })[]> {
      const signsIn = sql`date_part('epoch', ${signingKeys.signsFrom} - statement_timestamp())`.mapWith(Number)
      return on
        .select({ ...getTableColumns(signingKeys), signsIn })
        .from(signingKeys)
        .where(sql`${signingKeys.expiresAt} is null or ${signingKeys.expiresAt} > statement_timestamp()`)
        .orderBy(asc(signingKeys.signsFrom), asc(signingKeys.kid))
    },

    /** Makes changes to the keys wait for each other. */
    async lock(tx: Transaction): Promise<void> {
      await tx.execute(sql`select pg_advisory_xact_lock(${KEYS_LOCK}::bigint)`)
    },

    async add(tx: Transaction, key: NewKey, signsIn: number): Promise<void> {
      await tx.insert(signingKeys).values({ ...key, signsFrom: fromNow(signsIn) })
    },

    async restore(tx: Transaction, key: StoredKey): Promise<void> {
      await tx.insert(signingKeys).values(key).onConflictDoNothing()
    },

    /** Gives the current keys of an algorithm `seconds` more. With none, all of its keys are deleted. */
    async retire(tx: Transaction, alg: StoredKey['alg'], seconds: number): Promise<void> {
      const ofAlg = eq(signingKeys.alg, alg)
      if (seconds === 0) await tx.delete(signingKeys).where(ofAlg)
      else
        await tx
          .update(signingKeys)
          .set({ expiresAt: fromNow(seconds) })
          .where(and(ofAlg, isNull(signingKeys.expiresAt)))
    },
  }
}

export default decorator('keyStore', NEEDS, createKeyStore)
