import { networkError, storageError } from './error.ts'
import { type Exclusive, hold, type Work } from './lock.ts'
import type { Saved, Store } from './store.ts'

/**
 * A message to the frame. `take`, `read` and `write` get one reply each, and only one of them awaits its reply at a
 * time.
 */
export type Question = [verb: 'take' | 'read' | 'write' | 'release' | 'changed', saved?: Saved]
export type Reply = { saved?: Saved; failed?: 'storage' | 'network' }
/** A message from the frame. `over` says that the lock has been lost. */
export type Message = Reply | 'changed' | 'over'

export interface LockedStore extends Store {
  exclusive: Exclusive
  announce?(): void
}

/**
 * Milliseconds allowed for the frame to load, to send its first message, and to reply. A reply may have to wait until
 * the lock is taken from a frozen tab.
 */
const LOAD = 5_000
const GREET = 1_000
const REPLY = 40_000

/**
 * Lets apps on different origins share one lock and one session record, as they share the refresh cookie. Both live on
 * the server's origin and are reached through a hidden frame. If the frame is unavailable, `local` is used, and the
 * next call tries the frame again.
 */
export function createCrossOriginLock(base: string, local: LockedStore, onChange: () => void): LockedStore {
  let frame: HTMLIFrameElement
  let port: MessagePort
  let settle: (reply: Reply) => void
  let timer: ReturnType<typeof setTimeout>
  /** Set while the frame holds the lock for this page. */
  let held: AbortController | undefined

  function allow(time: number): void {
    clearTimeout(timer)
    timer = setTimeout(() => {
      // Removing the frame also releases its lock.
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
      else if (data === 'over') held?.abort()
      else {
        clearTimeout(timer)
        settle(data)
      }
    }
    frame = document.createElement('iframe')
    frame.style.display = 'none'
    frame.src = `${base}/ui/turns`
    // A frame that the browser blocked also fires `load`, but never answers.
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
      // Fall back to the local lock only if the browser denies the frame storage, not if the frame is merely slow.
      if ((error as { code: string }).code !== 'storage') throw error
      return local.exclusive(work)
    }
    held = new AbortController()
    try {
      if (alone) await local.write(mine)
      return await hold(work, held)
    } finally {
      held = undefined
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
    read: () => (held ? ask('read') : local.read()),
    async write(saved) {
      if (held) await ask('write', saved)
      // Always keep a local copy too, for a later page whose frame does not load.
      await local.write(held ? saved : { ...saved, alone: true })
    },
    announce: () => port.postMessage(['changed']),
  }
}
