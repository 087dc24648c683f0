import { SEALED_MAIL } from '../mail/outbox-store.ts'
import { type App, decorator } from '../platform/decorator.ts'
import type { Actor } from '../platform/request-origin.ts'
import { SEALED_TOTP } from '../totp/totp-store.ts'
import type { SealedColumn } from './sealed-value-store.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    reencryption: ReturnType<typeof createReencryption>
  }
}

export interface Tally {
  reencrypted: number
  current: number
  /** Neither key opens these. They are left as they are. */
  unreadable: number
}

const BATCH = 500

function createReencryption({ db, sealedValues, audit }: App) {
  async function walk(column: SealedColumn, tally: Tally, after?: string): Promise<void> {
    const done = await db.transaction((tx) => sealedValues.reseal(tx, column, after, BATCH))
    for (const { outcome } of done) tally[outcome]++
    if (done.length === BATCH) return walk(column, tally, done.at(-1)?.id)
  }

  return {
    /** Moves all that is encrypted from the previous key to the current one. It is safe beside servers, and to repeat. */
    async run(by: Actor): Promise<Tally> {
      const tally = { reencrypted: 0, current: 0, unreadable: 0 }
      for (const column of [SEALED_TOTP, SEALED_MAIL]) await walk(column, tally)
      await db.transaction((tx) => audit.record(tx, { kind: 'secrets_reencrypted', detail: { ...tally }, ...by }))
      return tally
    },
  }
}

export default decorator('reencryption', ['db', 'sealedValues', 'audit'], createReencryption)
