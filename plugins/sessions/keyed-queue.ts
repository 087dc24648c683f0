import pLimit from 'p-limit'
import { Problem } from '../platform/errors.ts'

/**
 * Runs the calls for one key one after the other, and no more than `width` keys at once. A call that has not started
 * after `seconds` fails with a 503, and never runs.
 */
export function createKeyedQueue(width: number, seconds: number) {
  const limit = pLimit(width)
  const lastInLine = new Map<string, Promise<void>>()

  return <Result>(key: string, work: () => Promise<Result>): Promise<Result> =>
    new Promise((resolve, reject) => {
      let late = false
      const timer = setTimeout(() => {
        late = true
        reject(new Problem('busy', { reason: `a row in the database stayed locked for ${seconds} s` }))
      }, seconds * 1000)

      async function run(): Promise<void> {
        clearTimeout(timer)
        if (!late) resolve(await work())
      }

      const call: Promise<void> = Promise.resolve(lastInLine.get(key))
        .then(() => limit(run))
        .catch(reject)
        .finally(() => lastInLine.get(key) === call && lastInLine.delete(key))
      lastInLine.set(key, call)
    })
}
