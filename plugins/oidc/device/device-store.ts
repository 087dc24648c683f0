import { and, eq, getTableColumns, gt, isNull, lt, sql } from 'drizzle-orm'
import type { Executor, Transaction } from '../../../db/connection.ts'
import { deleteBatch, fromNow } from '../../../db/statement.ts'
import { deviceRequests as requests } from '../../../schema/applications.ts'
import { decorator, type With } from '../../platform/decorator.ts'

declare module '../../platform/decorator.ts' {
  interface Decorators {
    deviceStore: ReturnType<typeof createDeviceStore>
  }
}

const NEEDS = ['registry'] as const

export type DeviceRequest = typeof requests.$inferSelect

const waiting = (userCode: Buffer) =>
  and(
    eq(requests.userCode, userCode),
    isNull(requests.approvedBy),
    eq(requests.denied, false),
    gt(requests.expiresAt, sql`now()`),
  )

function createDeviceStore({ registry }: With<typeof NEEDS>) {
  // An expired request stays for a while, so that its device is told why it failed.
  registry.sweeps.push((tx, limit) => deleteBatch(tx, requests.hash, lt(requests.expiresAt, fromNow(-300)), limit))

  return {
    count: async (on: Executor, appId: string): Promise<number> => on.$count(requests, eq(requests.appId, appId)),

    /** False if the user code is taken. */
    async add(
      on: Executor,
      request: Pick<DeviceRequest, 'hash' | 'userCode' | 'appId' | 'scopes' | 'audience'>,
      lifetime: number,
    ): Promise<boolean> {
      return (
        (
          await on
            .insert(requests)
            .values({ ...request, expiresAt: fromNow(lifetime) })
            .onConflictDoNothing()
            .returning()
        ).length > 0
      )
    },

    async findWaiting(on: Executor, userCode: Buffer): Promise<DeviceRequest | undefined> {
      return (await on.select().from(requests).where(waiting(userCode)))[0]
    },

    /** Of simultaneous answers, one gets true. */
    async answer(
      tx: Transaction,
      userCode: Buffer,
      answer: { approvedBy: string } | { denied: true },
    ): Promise<boolean> {
      return (await tx.update(requests).set(answer).where(waiting(userCode)).returning()).length > 0
    },

    /** Locks the request and notes the poll. `sincePoll` is the seconds since the one before. */
    async poll(
      tx: Transaction,
      hash: Buffer,
      appId: string,
    ): Promise<(DeviceRequest & { expired: boolean; sincePoll: number | null }) | undefined> {
      const mine = and(eq(requests.hash, hash), eq(requests.appId, appId))
      const expired = sql<boolean>`${requests.expiresAt} <= now()`
      const sincePoll = sql<number | null>`date_part('epoch', now() - ${requests.polledAt})`
      const [request] = await tx
        .select({ ...getTableColumns(requests), expired, sincePoll })
        .from(requests)
        .where(mine)
        .for('update')
      if (request) await tx.update(requests).set({ polledAt: sql`now()` }).where(mine)
      return request
    },

    async remove(tx: Transaction, hash: Buffer): Promise<void> {
      await tx.delete(requests).where(eq(requests.hash, hash))
    },
  }
}

export default decorator('deviceStore', NEEDS, createDeviceStore)
