import { and, eq, gt, isNotNull } from 'drizzle-orm'
import type { Transaction } from '../../db/connection.ts'
import { decorator, type With } from '../platform/decorator.ts'
import type { SealedColumn } from '../platform/registry.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    sealedValues: ReturnType<typeof createSealedValues>
  }
}

const NEEDS = ['keys'] as const

export interface Resealed {
  id: string
  outcome: 'reencrypted' | 'current' | 'unreadable'
}

/** Reads and rewrites any encrypted column, for a change of AUTH_ENCRYPTION_KEY. */
function createSealedValues({ keys }: With<typeof NEEDS>) {
  return {
    /** Re-encrypts the next `limit` values with the current key, in the order of their ids. */
    async reseal(
      tx: Transaction,
      { id, sealed, context }: SealedColumn,
      after: string | undefined,
      limit: number,
    ): Promise<Resealed[]> {
      const rows = (await tx
        .select({ id, sealed })
        .from(id.table)
        .where(and(isNotNull(sealed), after === undefined ? undefined : gt(id, after)))
        .orderBy(id)
        .limit(limit)
        .for('no key update')) as { id: string; sealed: Buffer }[]
      const done: Resealed[] = []
      for (const row of rows) {
        const fresh = keys.reseal(context(row.id), row.sealed)
        if (typeof fresh !== 'string') await tx.update(id.table).set({ sealed: fresh }).where(eq(id, row.id))
        done.push({ id: row.id, outcome: typeof fresh === 'string' ? fresh : 'reencrypted' })
      }
      return done
    },
  }
}

export default decorator('sealedValues', NEEDS, createSealedValues)
