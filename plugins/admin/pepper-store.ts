import { lt, ne, sql } from 'drizzle-orm'
import type { Transaction } from '../../db/connection.ts'
import { deleteBatch, fromNow } from '../../db/statement.ts'
import { peppers } from '../../schema/keys.ts'
import { decorator, type With } from '../platform/decorator.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    peppers: ReturnType<typeof createPeppers>
  }
}

const NEEDS = ['keys'] as const

function createPeppers({ keys }: With<typeof NEEDS>) {
  const fingerprint = keys.derive('pepper fingerprint')

  return {
    /**
     * Records that this process uses its AUTH_TOKEN_PEPPER. Returns whether another pepper was used in the last
     * `seconds`.
     */
    async announce(tx: Transaction, seconds: number): Promise<boolean> {
      await tx
        .insert(peppers)
        .values({ fingerprint })
        .onConflictDoUpdate({ target: peppers.fingerprint, set: { seenAt: sql`now()` } })
      await deleteBatch(tx, peppers.fingerprint, lt(peppers.seenAt, fromNow(-seconds)), 100)
      return (await tx.$count(peppers, ne(peppers.fingerprint, fingerprint))) > 0
    },
  }
}

export default decorator('peppers', NEEDS, createPeppers)
