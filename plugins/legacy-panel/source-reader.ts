import { type LoginReader, loginsOf, StoreFault } from './logins.ts'
import type { LegacyPanelSource } from './source.ts'

const SOURCE_WAIT_MS = 2000

/** Calls the source anew for every check, because the answer to an earlier call may predate a logout. */
export function sourceReader(source: LegacyPanelSource): LoginReader {
  return {
    async read() {
      let timer: NodeJS.Timeout | undefined
      const late = new Promise<never>((_resolve, reject) => {
        timer = setTimeout(() => reject(new StoreFault('did not answer in time')), SOURCE_WAIT_MS)
      })
      try {
        return loginsOf(await Promise.race([source.read(), late]))
      } catch (error) {
        if (error instanceof StoreFault) throw error
        // Only the error's name is kept, because the hosting app's message may quote the panel's secrets.
        throw new StoreFault(`threw ${error instanceof Error ? error.name : 'a value'}`)
      } finally {
        clearTimeout(timer)
      }
    },
  }
}
