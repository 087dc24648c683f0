import { createRequire } from 'node:module'
import { Worker } from 'node:worker_threads'
import { Problem } from '../platform/errors.ts'

interface Libraries {
  '@node-rs/argon2': typeof import('@node-rs/argon2')
  '@node-rs/bcrypt': typeof import('@node-rs/bcrypt')
  'node:crypto': typeof import('node:crypto')
}

type Remote<Fn> = Fn extends (...args: infer Args) => infer Result
  ? (...args: Args) => Promise<Result extends Buffer ? Uint8Array : Result>
  : never

/** Gives a library's synchronous function as one that runs on a thread. A Problem means that the thread failed. */
export type OnThread = <Library extends keyof Libraries, Name extends keyof Libraries[Library]>(
  library: Library,
  name: Name,
) => Remote<Libraries[Library][Name]>

interface Thread {
  worker: Worker
  /** In the order in which they were sent, which is that of the answers. */
  calls: { resolve(result: unknown): void; reject(error: unknown): void }[]
}

/** Text rather than a file, so that it is found wherever this module runs from. `null` ends the thread. */
const PROGRAM = `
  const { parentPort, workerData } = require('node:worker_threads')
  const load = require('node:module').createRequire(workerData)
  parentPort.on('message', (call) => {
    if (!call) return parentPort.close()
    try {
      parentPort.postMessage({ result: load(call.library)[call.name](...call.args) })
    } catch (error) {
      parentPort.postMessage({ error })
    }
  })`

const broken = (cause: string): Problem => new Problem('unavailable', { reason: `hashing thread: ${cause}` })

/**
 * Up to `count` threads, each started when first needed. Not libuv's pool: that has four threads on any machine, DNS,
 * files and signature checks need them too, and it cannot be handed the next hash without starting it.
 */
export function createHashThreads(count: number): { onThread: OnThread; close(): void } {
  const threads = new Set<Thread>()
  const load = createRequire(import.meta.url)
  let closed = false

  function start(): Thread {
    // What the host preloads through NODE_OPTIONS stays out, unless it is Yarn's only way to find a package.
    const env = process.versions.pnp ? process.env : {}
    const worker = new Worker(PROGRAM, { eval: true, execArgv: [], env, workerData: import.meta.url })
    const thread: Thread = { worker, calls: [] }
    worker.on('message', ({ result, error }: { result?: unknown; error?: unknown }) => {
      const call = thread.calls.shift()
      if (thread.calls.length === 0) worker.unref()
      if (error) call?.reject(error)
      else call?.resolve(result)
    })
    function fail(cause: string): void {
      threads.delete(thread)
      for (const { reject } of thread.calls.splice(0)) reject(broken(cause))
    }
    worker.on('error', ({ message }: Error) => fail(message)).on('exit', () => fail('it has ended'))
    threads.add(thread)
    return thread
  }

  function threadFor(library: string): Thread {
    if (closed) throw broken('the server is stopping')
    try {
      // Held by this thread too, a native library is never unloaded under a thread that is ending.
      load(library)
      const [freest] = [...threads].sort((a, b) => a.calls.length - b.calls.length)
      return freest && (freest.calls.length === 0 || threads.size === count) ? freest : start()
    } catch (error) {
      throw broken((error as Error).message)
    }
  }

  async function send(library: string, name: PropertyKey, args: unknown[]): Promise<unknown> {
    const { worker, calls } = threadFor(library)
    return new Promise((resolve, reject) => {
      worker.postMessage({ library, name, args })
      worker.ref()
      calls.push({ resolve, reject })
    })
  }

  return {
    onThread: ((library: string, name: PropertyKey) =>
      (...args: unknown[]) =>
        send(library, name, args)) as OnThread,

    /** Calls that were sent are still answered. */
    close(): void {
      for (const { worker } of threads) worker.postMessage(null)
      closed = true
    },
  }
}
