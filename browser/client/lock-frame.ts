// The script of the hidden frame at /ui/turns. It gives apps on other origins access to the lock, the session record
// and the change notices of the server's origin. It never sees a token.

import type { Message, Question } from './cross-origin-lock.ts'
import type { KeyturnError } from './error.ts'
import { createLock, type Lease } from './lock.ts'
import { createStore, type Saved } from './store.ts'

const name = `keyturn:${new URL('..', import.meta.url).href.replace(/\/+$/, '')}`
const allowed = document.documentElement.dataset.origins?.split(' ') ?? []
const store = createStore(name)
const exclusive = createLock(name, globalThis)

/**
 * Adopts a retry key that the app saved while it had no frame. The shared key stays if its own refresh is pending, or
 * if the app's is not.
 */
async function merge({ retryKey, pending, doubtAt }: Saved = {}): Promise<void> {
  const shared = await store.read()
  if (retryKey && !shared.pending && (pending || !shared.retryKey))
    await store.write({ ...shared, retryKey, pending, doubtAt })
}

function serve(port: MessagePort): void {
  const channel = new BroadcastChannel(name)
  const tell = (message: Message): void => port.postMessage(message)
  const fail = (error: KeyturnError): void => tell({ failed: error.code === 'storage' ? 'storage' : 'network' })
  let held: { lease: Lease; release(): void } | undefined

  const take = (offered?: Saved): Promise<void> =>
    exclusive(async (lease) => {
      await merge(offered)
      lease.check()
      await new Promise<void>((release) => {
        held = { lease, release }
        // The app may be frozen while this frame runs, so when the lease ends the lock is released without waiting for
        // the app.
        lease.signal.onabort = () => {
          tell('over')
          release()
        }
        tell({})
      })
      lease.signal.onabort = null
      held = undefined
    })

  async function answer([verb, saved]: Question): Promise<void> {
    if (verb === 'take') return take(saved)
    if (verb === 'release') return held?.release()
    if (verb === 'changed') return channel.postMessage(0)
    if (!held) return tell({ failed: 'network' })
    held.lease.check()
    if (verb === 'read') return tell({ saved: await store.read() })
    await store.write(saved)
    tell({})
  }

  port.onmessage = ({ data }: MessageEvent<Question>) => answer(data).catch(fail)
  channel.onmessage = () => tell('changed')
  tell({})
}

addEventListener('message', ({ origin, source, ports: [port] }) => {
  // frame-ancestors does not cover a page that opens this one as a window.
  if (port && source === parent && allowed.includes(origin)) serve(port)
})
