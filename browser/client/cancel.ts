import { own } from './error.ts'

/** Throws `cancelled` if the signal has aborted. */
export function checkCancelled(signal?: AbortSignal): void {
  if (signal?.aborted) throw cancelled(signal)
}

const cancelled = ({ reason }: AbortSignal): Error => own('cancelled', 'The request was cancelled.', reason)

/**
 * Runs `work`, but rejects as soon as the signal aborts. The work itself goes on unless it also watches the signal,
 * which lets a caller stop waiting for a refresh that others share.
 */
export function cancellable<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    checkCancelled(signal)
    const cancel = (): void => reject(cancelled(signal))
    signal.addEventListener('abort', cancel)
    work()
      .then(resolve, reject)
      .finally(() => signal.removeEventListener('abort', cancel))
  })
}

/** A signal that aborts when either of two does. */
export const either = (a?: AbortSignal, b?: AbortSignal): AbortSignal | undefined =>
  a && b ? AbortSignal.any([a, b]) : (a ?? b)
