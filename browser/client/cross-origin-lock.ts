import { networkError, storageError } from './error.ts'
import { type Exclusive, hold, type Work } from './lock.ts'
import type { Saved, Store } from './store.ts'

/** To the frame. `take`, `read` and `write` get one reply each, and only one of them is open at a time. */
export type Question = [verb: 'take' | 'read' | 'write' | 'release' | 'changed', saved?: Saved]
export type Reply = { saved?: Saved; failed?: 'storage' | 'network' }
/** From the frame. `over` says that the lock is gone. */
export type Message = Reply | 'changed' | 'over'

export interface LockedStore extends Store {
  exclusive: Exclusive
  announce?(): void
}

/** Milliseconds for the frame to load, to greet once loaded, and to reply, which may mean outwaiting a frozen tab. */
const LOAD = 5_000
const GREET = 1_000
const REPLY = 40_000

/**
 * The cookie belongs to the server's origin, so its lock and record must too: a hidden frame lends them. When it
 * cannot, `local` stands in, and the next turn tries again.
 */
export function createCrossOriginLock(base: string, local: LockedStore, onChange: () => void): LockedStore {
  let frame: HTMLIFrameElement
  let port: MessagePort
  let settle: (reply: Reply) => void
  let timer: ReturnType<typeof setTimeout>
  /** Set during a turn that the frame has granted. */
  let turn: AbortController | undefined

  function allow(time: number): void {
    clearTimeout(timer)
    timer = setTimeout(() => {
      // Removing the frame also frees whatever it holds.
      frame.remove()
      port.close()
      settle({ failed: 'network' })
    }, time)
  }

  function reply(time: number): Promise<Reply> {
    allow(time)
    return new Promise((resolve) => {
      settle = resolve
    })
  }

  function connect(): Promise<Reply> {
    const { port1, port2 } = new MessageChannel()
    port = port1
    port.onmessage = ({ data }: MessageEvent<Message>) => {
      if (data === 'changed') onChange()
      else if (data === 'over') turn?.abort()
      else {
        clearTimeout(timer)
        settle(data)
      }
    }
    frame = document.createElement('iframe')
    frame.style.display = 'none'
    frame.src = `${base}/ui/turns`
    // A frame that was refused loads too, and then says nothing.
    frame.onload = () => {
      allow(GREET)
      frame.contentWindow?.postMessage(0, base, [port2])
    }
    document.documentElement.append(frame)
    return reply(LOAD)
  }

  async function ask(...question: Question): Promise<Saved> {
    port.postMessage(question)
    const { saved, failed } = await reply(REPLY)
    if (failed) throw failed === 'storage' ? storageError(failed) : networkError()
    return saved as Saved
  }

  async function run<T>(work: Work<T>): Promise<T> {
    if (!frame.isConnected && (await connect()).failed) return local.exclusive(work)
    const { alone, ...mine } = await local.read()
    try {
      await ask('take', alone && mine)
    } catch (error) {
      // A frame that is merely slow is no reason to go ahead without the lock. One that is denied storage is.
      if ((error as { code: string }).code !== 'storage') throw error
      return local.exclusive(work)
    }
    turn = new AbortController()
    try {
      if (alone) await local.write(mine)
      return await hold(work, turn)
    } finally {
      turn = undefined
      port.postMessage(['release'])
    }
  }

  let queue: Promise<unknown> = connect()
  return {
    exclusive(work) {
      const next = () => run(work)
      const result = queue.then(next, next)
      queue = result
      return result
    },
    read: () => (turn ? ask('read') : local.read()),
    async write(saved) {
      if (turn) await ask('write', saved)
      // Always a copy here, for a later page whose frame does not load.
      await local.write(turn ? saved : { ...saved, alone: true })
    },
    announce: () => port.postMessage(['changed']),
  }
}
