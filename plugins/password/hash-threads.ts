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

/**
 * Wraps a library's synchronous function so that it runs on a worker thread. The call rejects with a Problem if the
 * thread failed, and with the function's own error if that threw.
 */
export type OnThread = <Library extends keyof Libraries, Name extends keyof Libraries[Library]>(
  library: Library,
  name: Name,
) => Remote<Libraries[Library][Name]>

interface Thread {
  worker: Worker
  /** The unanswered calls, oldest first. A thread answers them in that order. */
  calls: { resolve(result: unknown): void; reject(error: unknown): void }[]
}

/**
 * The code that each thread runs. It is a string so that no build has to ship a separate file for it. The message
 * `null` ends the thread.
 */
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
 * A pool of up to `count` worker threads, each started when first needed. The libraries' own async functions would run
 * on libuv's pool, which by default has four threads on any machine. No more than four hashes could run at once there,
 * and DNS lookups, file reads and signature checks would wait behind them.
 */
export function createHashThreads(count: number): { onThread: OnThread; close(): void } {
  const threads = new Set<Thread>()
  const load = createRequire(import.meta.url)
  let closed = false

  function start(): Thread {
    // An empty environment keeps modules that the host app preloads through NODE_OPTIONS off the thread. Yarn
    // Plug'n'Play is the exception, because it needs its preload to find any package.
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
      // Loading a native library on the main thread too keeps it from being unloaded while a worker is ending.
      load(library)
      const [leastBusy] = [...threads].sort((a, b) => a.calls.length - b.calls.length)
      return leastBusy && (leastBusy.calls.length === 0 || threads.size === count) ? leastBusy : start()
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

    /** Refuses new calls, and ends each thread once it has answered the calls that it already has. */
    close(): void {
      for (const { worker } of threads) worker.postMessage(null)
      closed = true
    },
  }
}
