import { decorator, type With } from '../platform/decorator.ts'
import type { KindCount } from './hash-kind-store.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    decoyHashes: ReturnType<typeof createDecoyHashes>
  }
}

const NEEDS = ['db', 'keys', 'jobs', 'passwordHasher', 'hashKinds'] as const

const POLL_SECONDS = 2
const RECOUNT_SECONDS = 600
/** Only this many of the commonest kinds get a decoy, because each adds one HMAC to every login. */
const MAX_KINDS = 64

interface DecoySet {
  cacheKey: string | null
  kinds: (KindCount & { decoy: string })[]
}

/**
 * A login for an address with no password hash is checked against a decoy hash, so that its response time does not show
 * whether the account exists. Imported hashes take different times to check, so there is a decoy for each kind
 * (algorithm and cost) that is stored.
 */
function createDecoyHashes({ db, keys, jobs, passwordHasher, hashKinds }: With<typeof NEEDS>) {
  let current: DecoySet | undefined
  let loading: Promise<DecoySet> | undefined

  async function load(): Promise<DecoySet> {
    const cacheKey = await hashKinds.cacheKey(db.pool, RECOUNT_SECONDS)
    if (current?.cacheKey === cacheKey) return current
    const counts = cacheKey === null ? [] : await hashKinds.count(db.pool, MAX_KINDS)
    const kinds = await Promise.all(
      counts.map(async (row) => ({ ...row, decoy: await passwordHasher.decoyOf(row.kind) })),
    )
    current = { cacheKey, kinds }
    return current
  }

  function loadOnce(): Promise<DecoySet> {
    loading ??= load().finally(() => {
      loading = undefined
    })
    return loading
  }

  const job = jobs.every('hash census', POLL_SECONDS, async () => void (await loadOnce()))

  return {
    refresh: job.run,

    /**
     * Picks the decoy for an address by weighted rendezvous hashing: each kind gets a score from an HMAC of the
     * address, and the lowest wins. Kinds win in proportion to their counts, and an address keeps its kind from one
     * login to the next. When the counts change, few addresses move to another kind.
     */
    async for(email: string): Promise<string> {
      // The first logins wait for the count, and fail if it fails. Falling back on the argon2id decoy would let
      // response times show which accounts were imported.
      const { kinds } = current ?? (await loadOnce())
      let best = { score: Number.POSITIVE_INFINITY, decoy: passwordHasher.decoy }
      for (const { kind, count, decoy } of kinds) {
        // The label is an input of the HMAC. Changing it would give addresses other decoys than they had.
        const uniform = (keys.derive('dummy kind', kind ?? '', email).readUIntBE(0, 6) + 1) / 2 ** 48
        const score = -Math.log(uniform) / count
        if (score < best.score) best = { score, decoy }
      }
      return best.decoy
    },
  }
}

export default decorator('decoyHashes', NEEDS, createDecoyHashes)
