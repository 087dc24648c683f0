import { createContext } from 'preact'
import { useContext, useEffect, useRef, useState } from 'preact/hooks'
import type { Client } from '../../client.ts'
import { client } from './connection.ts'
import { type Failure, isUncertain } from './failure.ts'
import { countGuess } from './forms/guesses.ts'

/** Does the work with a client whose calls Cancel aborts. If it resolves to a string, that is shown as a success. */
export type Work = (client: Client, signal: AbortSignal) => unknown

/**
 * Reads the state again when it is unknown whether the work was done. If it was, this shows the result and resolves to
 * true or to a success text. Otherwise it resolves to false.
 */
export type Recheck = (client: Client) => Promise<boolean | string>

interface State {
  busy?: boolean
  /** Busy for long enough that Cancel should be offered. */
  slow?: boolean
  failure?: Failure
  success?: string
}

export interface Action extends State {
  /** Does nothing while an earlier run is busy. Never rejects, and resolves to whether the work was done. */
  run(work: Work, recheck?: Recheck): Promise<boolean>
  cancel(): void
  /** Shows a failure that came from elsewhere. Without one, it clears what is shown. */
  show(failure?: Failure): void
}

/** In milliseconds. */
const SLOW_AFTER = 2000

/** The `cancel` functions of the actions inside a dialog, which calls them when it is dismissed. */
export const Cancellers = createContext<Set<() => void> | undefined>(undefined)

/** Runs what a form or button does, one run at a time, and keeps what there is to show about it. */
export function useAction(): Action {
  const [state, setState] = useState<State>({})
  const running = useRef<AbortController | undefined>(undefined)
  /** The recheck of an earlier run whose request may yet take effect, and so make a retry fail. */
  const doubt = useRef<Recheck | undefined>(undefined)

  async function attempt(work: Work, recheck: Recheck | undefined, signal: AbortSignal): Promise<State> {
    const done = (outcome: unknown): State => {
      doubt.current = undefined
      return { success: typeof outcome === 'string' ? outcome : undefined }
    }
    try {
      return done(await work(client.withSignal(signal), signal))
    } catch (error) {
      const failure = error as Failure
      // An error without a code is a bug in the page, and belongs in the console.
      if (typeof failure.code !== 'string') reportError(error)
      if (isUncertain(failure)) doubt.current = recheck
      try {
        // Even after Cancel the page has to learn what became of the request.
        const outcome = await doubt.current?.(signal.aborted ? client : client.withSignal(signal))
        if (outcome) return done(outcome)
      } catch {
        if (isUncertain(failure)) return { failure: { code: 'unconfirmed' } }
      }
      countGuess(failure)
      return { failure }
    }
  }

  async function run(work: Work, recheck?: Recheck): Promise<boolean> {
    if (running.current) return false
    const controller = new AbortController()
    const { signal } = controller
    running.current = controller
    setState({ busy: true })
    const timer = setTimeout(() => signal.aborted || setState({ busy: true, slow: true }), SLOW_AFTER)
    const result = await attempt(work, recheck, signal)
    clearTimeout(timer)
    if (!signal.aborted) running.current = undefined
    // A cancelled run has only a success to report, and only if no newer run has begun.
    if (!signal.aborted || (!result.failure && !running.current)) setState(result)
    return !result.failure
  }

  function cancel(): void {
    running.current?.abort()
    running.current = undefined
    setState({})
  }

  const cancellers = useContext(Cancellers)
  useEffect(() => {
    cancellers?.add(cancel)
    return () => void cancellers?.delete(cancel)
  }, [cancellers])

  return { ...state, run, cancel, show: (failure) => setState(({ busy, slow }) => ({ busy, slow, failure })) }
}
