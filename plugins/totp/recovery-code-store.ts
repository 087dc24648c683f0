import { and, eq, type SQL } from 'drizzle-orm'
import type { Executor, Transaction } from '../../db/connection.ts'
import { recoveryCodes } from '../../schema/second-factors.ts'
import { decorator } from '../platform/decorator.ts'
import { newRecoveryCodes, recoveryCodeHash } from './one-time-codes.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    recoveryCodes: ReturnType<typeof createRecoveryCodes>
  }
}

const of = (subjectId: string): SQL => eq(recoveryCodes.subjectId, subjectId)
const matching = (subjectId: string, hash: Buffer): SQL | undefined => and(of(subjectId), eq(recoveryCodes.hash, hash))

function createRecoveryCodes() {
  async function remove(tx: Transaction, subjectId: string): Promise<void> {
    await tx.delete(recoveryCodes).where(of(subjectId))
  }

  return {
    remove,

    /** Voids the old set and returns the new one, which is never readable again. */
    async replace(tx: Transaction, subjectId: string): Promise<string[]> {
      const codes = newRecoveryCodes()
      await remove(tx, subjectId)
      await tx
        .insert(recoveryCodes)
        .values(codes.map((code) => ({ subjectId, hash: recoveryCodeHash(subjectId, code) })))
      return codes
    },

    count: async (on: Executor, subjectId: string): Promise<number> => on.$count(recoveryCodes, of(subjectId)),

    async has(on: Executor, subjectId: string, hash: Buffer): Promise<boolean> {
      return (await on.$count(recoveryCodes, matching(subjectId, hash))) > 0
    },

    /** Of simultaneous calls, one gets true. */
    async spend(tx: Transaction, subjectId: string, hash: Buffer): Promise<boolean> {
      return (await tx.delete(recoveryCodes).where(matching(subjectId, hash)).returning()).length > 0
    },
  }
}

export default decorator('recoveryCodes', [], createRecoveryCodes)
