import { createRequire } from 'node:module'
import { Worker } from 'node:worker_threads'

interface Libraries {
  '@node-rs/argon2': typeof import('@node-rs/argon2')
  '@node-rs/bcrypt': typeof import('@node-rs/bcrypt')
  'node:crypto': typeof import('node:crypto')
}

type Remote<Fn> = Fn extends (...args: infer Args) => infer Result
  ? (...args: Args) => Promise<Result extends Buffer ? Uint8Array : Result>
  : never

/** Gives a library's synchronous function as one that runs on a thread. */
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

/**
 * Up to `count` threads, each started when first needed. Not libuv's pool: that has four threads on any machine, DNS,
 * files and signature checks need them too, and it cannot be handed the next hash without starting it.
 */
export function createHashThreads(count: number): { onThread: OnThread; close(): void } {
  const threads = new Set<Thread>()
  const load = createRequire(import.meta.url)

  function start(): Thread {
    const worker = new Worker(PROGRAM, { eval: true, execArgv: [], workerData: import.meta.url })
    const thread: Thread = { worker, calls: [] }
    worker.on('message', ({ result, error }: { result?: unknown; error?: unknown }) => {
      const call = thread.calls.shift()
      if (thread.calls.length === 0) worker.unref()
      if (error) call?.reject(error)
      else call?.resolve(result)
    })
    function fail(error: Error): void {
      threads.delete(thread)
      for (const { reject } of thread.calls.splice(0)) reject(error)
    }
    worker.on('error', fail).on('exit', () => fail(new Error('A hashing thread has ended.')))
    threads.add(thread)
    return thread
  }

  function send(library: string, name: PropertyKey, args: unknown[]): Promise<unknown> {
    // Held by this thread too, a native library is never unloaded under a thread that is ending.
    load(library)
    const [freest] = [...threads].sort((a, b) => a.calls.length - b.calls.length)
    const { worker, calls } = freest && (freest.calls.length === 0 || threads.size === count) ? freest : start()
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
      threads.clear()
    },
  }
}
