import { decorator, type With } from './decorator.ts'
import { toProblem } from './errors.ts'

declare module './decorator.ts' {
  interface Decorators {
    jobs: ReturnType<typeof createJobs>
  }
}

const NEEDS = ['db'] as const

export interface JobOptions {
  /** Whether jobs run by themselves. A command that does one thing and exits turns this off. */
  background?: boolean
}

export interface Job {
  /** Runs the job after any run that is under way, and resolves when it has finished. It never rejects. */
  run(): Promise<void>
  /** Asks for a run without waiting for it. */
  wake(): void
}

function createJobs(app: With<typeof NEEDS>, { background = true }: JobOptions) {
  const closing = new AbortController()
  const jobs: { job: Job; seconds: number }[] = []
  const timers: NodeJS.Timeout[] = []

  app.addHook('onReady', async () => {
    if (!background) return
    for (const { job, seconds } of jobs) {
      job.wake()
      timers.push(setInterval(job.wake, seconds * 1000).unref())
    }
  })
  app.addHook('onClose', async () => {
    closing.abort()
    for (const timer of timers) clearInterval(timer)
    // After the abort, `run` starts no new work. It only waits for the run that is under way.
    await Promise.all(jobs.map(({ job }) => job.run()))
  })

  return {
    /** Runs `work` at start and then every `seconds`, never two at once. It should return soon after `signal` aborts. */
    every(name: string, seconds: number, work: (signal: AbortSignal) => Promise<void>): Job {
      let last = Promise.resolve()
      let queued = false

      async function attempt(): Promise<void> {
        queued = false
        try {
          if (!closing.signal.aborted) await work(closing.signal)
        } catch (error) {
          app.log.error({ job: name, reason: toProblem(error).reason }, 'A background job failed; it will run again.')
        }
      }

      const job: Job = {
        run() {
          if (!queued) last = last.then(attempt)
          queued = true
          return last
        },
        wake() {
          if (background) void job.run()
        },
      }
      jobs.push({ job, seconds })
      return job
    },
  }
}

// Close hooks run in reverse, so depending on the database makes jobs end before it closes.
export default decorator('jobs', NEEDS, createJobs)
