import { decorator, type With } from '../platform/decorator.ts'
import type { KindCount } from './hash-kind-store.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    decoyHashes: ReturnType<typeof createDecoyHashes>
  }
}

const NEEDS = ['db', 'keys', 'jobs', 'passwordHasher', 'hashKinds'] as const

const PROBE_SECONDS = 2
const RECOUNT_SECONDS = 600
/** Each kind costs every login one HMAC. */
const MAX_KINDS = 64

interface Census {
  stamp: string | null
  kinds: (KindCount & { decoy: string })[]
}

/** What an address with no hash is checked against. Imported hashes differ in cost, so the dummies must differ alike. */
function createDecoyHashes({ db, keys, jobs, passwordHasher, hashKinds }: With<typeof NEEDS>) {
  let census: Census | undefined
  let taking: Promise<Census> | undefined

  async function take(): Promise<Census> {
    const stamp = await hashKinds.stamp(db.pool, RECOUNT_SECONDS)
    if (census?.stamp === stamp) return census
    const counts = stamp === null ? [] : await hashKinds.count(db.pool, MAX_KINDS)
    const kinds = await Promise.all(
      counts.map(async (row) => ({ ...row, decoy: await passwordHasher.decoyOf(row.kind) })),
    )
    census = { stamp, kinds }
    return census
  }

  function takeOnce(): Promise<Census> {
    taking ??= take().finally(() => {
      taking = undefined
    })
    return taking
  }

  const job = jobs.every('hash census', PROBE_SECONDS, async () => void (await takeOnce()))

  return {
    refresh: job.run,

    /**
     * Weighted rendezvous hashing: each kind draws a waiting time from the keyed address, and the shortest wins. Kinds
     * win in proportion to their counts, and when those drift, hardly more addresses change kind than must.
     */
    async for(email: string): Promise<string> {
      // The first logins wait for the count, and fail if it does: the plain dummy would show who was imported.
      const { kinds } = census ?? (await takeOnce())
      let best = { wait: Number.POSITIVE_INFINITY, decoy: passwordHasher.decoy }
      for (const { kind, count, decoy } of kinds) {
        const uniform = (keys.derive('dummy kind', kind ?? '', email).readUIntBE(0, 6) + 1) / 2 ** 48
        const wait = -Math.log(uniform) / count
        if (wait < best.wait) best = { wait, decoy }
      }
      return best.decoy
    },
  }
}

export default decorator('decoyHashes', NEEDS, createDecoyHashes)
