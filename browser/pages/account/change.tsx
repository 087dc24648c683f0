import type { ComponentProps, VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { Client } from '../../client.ts'
import { type Failure, Form, type Recheck, sessionEnded, type Values } from '../kit/index.ts'
import { type Farewell, type Snapshot, type Store, useAccount } from './state.ts'

/** One change to the account: how to make it, how to tell afterwards whether it was made, and what to say then. */
export interface Change {
  make(client: Client): Promise<unknown>
  /** Asked after a lost answer, with the account as it is now. Without it, the failure stands and a retry is safe. */
  isMade?(now: Snapshot, client: Client): boolean | Promise<boolean>
  /** Runs once the change is known to be made and the page is up to date. It may return a text to show. */
  done?(): string | undefined
  /** For a change that can end this session: the screen to show if it does. */
  farewell?: Farewell
}

interface Attempt {
  work(client: Client): Promise<string | undefined>
  recheck: Recheck
}

/** Reads the account again after a lost answer, to learn whether the change was made. */
export function recheck(store: Store, change: Omit<Change, 'make'>, client: Client): Promise<boolean | string> {
  store.noteDoubt()
  return store.hold(async () => {
    try {
      const now = await store.read(client)
      return Boolean(await change.isMade?.(now, client)) && (change.done?.() ?? true)
    } catch (error) {
      if (!sessionEnded(error as Failure)) throw error
      store.leave(change.farewell ?? 'unsure')
      return true
    }
  })
}

/** Turns a change into what an action runs. An ended session, a lost answer and a stale page are handled only here. */
export function attempt(store: Store, change: Change): Attempt {
  let sent = false

  async function work(client: Client): Promise<string | undefined> {
    try {
      // A session that is found ended afterwards proves the change only if it was live before.
      if (change.farewell) await client.profile()
      sent = true
      await change.make(client)
    } catch (error) {
      const failure = error as Failure
      if (sessionEnded(failure)) store.leave('not_made')
      // These mean that something was changed elsewhere.
      if (failure.code === 'conflict' || failure.code === 'not_found') await store.reload()
      throw error
    }
    if (change.farewell && store.signedOut()) store.leave(change.farewell)
    await store.reload()
    return change.done?.()
  }

  return {
    work: (client) => store.hold(() => work(client)),
    recheck: async (client) => sent && recheck(store, change, client),
  }
}

type ChangeFormProps = Omit<ComponentProps<typeof Form>, 'onSubmit' | 'recheck'> & { change(value: Values): Change }

/** A form that makes a change to the account. */
export function ChangeForm({ change, ...form }: ChangeFormProps): VNode {
  const { store } = useAccount()
  const [attempts] = useState(() => new WeakMap<Values, Attempt>())
  return (
    <Form
      {...form}
      onSubmit={(value, client) => {
        const next = attempt(store, change(value))
        attempts.set(value, next)
        return next.work(client)
      }}
      recheck={async (value, client) => (await attempts.get(value)?.recheck(client)) ?? false}
    />
  )
}
