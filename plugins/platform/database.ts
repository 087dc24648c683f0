import { sql } from 'drizzle-orm'
import type { Executor, Transaction } from '../../db/connection.ts'
import { type ConnectOptions, connectMigrated } from './connect.ts'
import { decorator, type With } from './decorator.ts'
import { databaseFailure } from './errors.ts'

declare module './decorator.ts' {
  interface Decorators {
    db: Awaited<ReturnType<typeof createDatabase>>
  }
}

const NEEDS = ['settings'] as const

async function createDatabase(app: With<typeof NEEDS>, options: ConnectOptions) {
  const { orm, ping, close } = await connectMigrated(app.settings, options)
  app.addHook('onClose', close)
  const committed = new WeakMap<Transaction, Set<() => unknown>>()

  return {
    /** For reads, and for a write that is a whole transaction in one statement. */
    pool: orm as Executor,
    embedded: !app.settings.databaseUrl,

    async transaction<Result>(work: (tx: Transaction) => Promise<Result>): Promise<Result> {
      const callbacks = new Set<() => unknown>()
      let thrown: unknown
      const result = await orm
        .transaction((tx) => {
          committed.set(tx, callbacks)
          return work(tx).catch((error: unknown) => {
            thrown = error
            throw error
          })
        })
        .catch((error: unknown) => {
          // An error that `work` did not throw came from the driver: BEGIN or COMMIT failed, or the connection broke.
          throw error === thrown ? error : databaseFailure(error)
        })
      for (const callback of callbacks) await callback()
      return result
    },

    /** The callback runs with the connection released, before `transaction` resolves. It must not throw. */
    afterCommit(tx: Transaction, callback: () => unknown): void {
      committed.get(tx)?.add(callback)
    },

    /** Rejects unless the database answers and takes writes. */
    ping: (): Promise<void> => ping().catch((error: unknown) => Promise.reject(databaseFailure(error))),

    /** PGlite runs no background workers, so nothing else reclaims dead rows or old WAL. */
    async maintainEmbedded(): Promise<void> {
      await orm.execute(sql`vacuum analyze`)
      await orm.execute(sql`checkpoint`)
    },
  }
}

export default decorator('db', NEEDS, createDatabase)
