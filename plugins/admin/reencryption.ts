import { decorator, type With } from '../platform/decorator.ts'
import type { SealedColumn } from '../platform/registry.ts'
import type { Actor } from '../platform/request-origin.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    reencryption: ReturnType<typeof createReencryption>
  }
}

const NEEDS = ['db', 'sealedValues', 'audit', 'registry'] as const

export interface Tally {
  reencrypted: number
  current: number
  /** How many values neither the current nor the previous key decrypts. They are left as they are. */
  unreadable: number
}

const BATCH = 500

function createReencryption({ db, sealedValues, audit, registry }: With<typeof NEEDS>) {
  async function walk(column: SealedColumn, tally: Tally, after?: string): Promise<void> {
    const done = await db.transaction((tx) => sealedValues.reseal(tx, column, after, BATCH))
    for (const { outcome } of done) tally[outcome]++
    if (done.length === BATCH) return walk(column, tally, done.at(-1)?.id)
  }

  return {
    /**
     * Re-encrypts with the current key all that the previous key encrypted. It is safe to repeat, and while servers
     * run.
     */
    async run(by: Actor): Promise<Tally> {
      const tally = { reencrypted: 0, current: 0, unreadable: 0 }
      for (const column of registry.sealed) await walk(column, tally)
      await db.transaction((tx) => audit.record(tx, { kind: 'secrets_reencrypted', detail: { ...tally }, ...by }))
      return tally
    },
  }
}

export default decorator('reencryption', NEEDS, createReencryption)
