import type { PgColumn } from 'drizzle-orm/pg-core'
import type { Transaction } from '../../db/connection.ts'
import { decorator } from './decorator.ts'

declare module './decorator.ts' {
  interface Decorators {
    registry: Registry
  }
}

/** Deletes up to `limit` expired rows, and returns how many there were. */
export type Sweep = (tx: Transaction, limit: number) => Promise<number>

/** Removes the personal data of a subject that is being deleted. */
export type Eraser = (tx: Transaction, subjectId: string) => Promise<unknown>

/** A table's encrypted column, which must be named `sealed`, its key, and the context that each value is sealed with. */
export interface SealedColumn {
  id: PgColumn
  sealed: PgColumn
  context(id: string): string
}

/** Each store adds its own entries as it starts. Clean-up, deletion and re-encryption then work through the lists. */
interface Registry {
  sweeps: Sweep[]
  erasers: Eraser[]
  sealed: SealedColumn[]
}

export default decorator('registry', [], () => ({ sweeps: [], erasers: [], sealed: [] }))
