import pLimit from 'p-limit'
import { decorator, type With } from '../platform/decorator.ts'
import type { Actor } from '../platform/request-origin.ts'
import type { NewAccount } from './bulk-account-store.ts'
import { checkPasskeys, passkeysOf } from './import/passkey-checks.ts'
import type { Candidate } from './import/row-validation.ts'
import { judge, type Verdict } from './import/verdict.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    importBatch: ReturnType<typeof createImportBatch>
  }
}

const NEEDS = ['db', 'settings', 'bulkAccounts', 'bulkFactors', 'passwordHasher', 'enrolment'] as const

export interface BatchOptions {
  /** The format, for the audit trail. */
  from: string
  by: Actor
  dryRun?: boolean | undefined
  invite?: boolean | undefined
}

const ATTEMPTS = 5
/** A unique violation or a deadlock: a registration or another import took an id or address since the look-up. */
const LOST_RACE = new Set(['23505', '40P01'])
/** How many hashes or invitations run at once. It is well within the hash queue and the database pool. */
const AT_ONCE = 2

function createImportBatch(app: With<typeof NEEDS>) {
  const { db, settings, bulkAccounts, bulkFactors, passwordHasher, enrolment } = app

  async function toAccounts(fresh: Candidate[]): Promise<NewAccount[]> {
    const hashes = new Map<string, string>()
    await pLimit(AT_ONCE).map(
      fresh.filter(({ row }) => row.password),
      async ({ id, row }) => hashes.set(id, await passwordHasher.hash(row.password ?? '')),
    )
    return fresh.map(({ id, email, row }) => ({
      id,
      email,
      verified: row.emailVerified,
      status: row.status,
      hash: hashes.get(id) ?? row.passwordHash,
      kind: row.hashKind,
      created: row.createdAt?.toISOString(),
      revoked: row.bindingRevoked,
    }))
  }

  async function store(candidates: Candidate[], options: BatchOptions, attempt = 1): Promise<Verdict[]> {
    const credentialIds = candidates.flatMap(passkeysOf).map(({ credentialId }) => credentialId)
    const { taken, existing } = await db.transaction(async (tx) => ({
      // Passkeys are read first. Otherwise a user whom another import adds between the two reads would look new, and be
      // rejected because their own passkey is taken.
      taken: await bulkFactors.registered(tx, credentialIds),
      existing: await bulkAccounts.findExisting(tx, candidates),
    }))
    const verdicts = candidates.map((candidate) =>
      checkPasskeys(candidate, judge(candidate, existing.get(candidate.id)), settings.passkeyDomain, taken),
    )
    const fresh = candidates.filter((_, index) => verdicts[index]?.outcome === 'imported')
    if (options.dryRun || fresh.length === 0) return verdicts
    const rows = await toAccounts(fresh)
    const owners = fresh.flatMap(({ id, row: { factors } }) => (factors?.length ? { id, factors } : []))
    try {
      await db.transaction(async (tx) => {
        await bulkAccounts.create(tx, rows, { actor: options.by.actor, from: options.from })
        await bulkFactors.create(tx, owners)
      })
      return verdicts
    } catch (error) {
      if (attempt === ATTEMPTS || !LOST_RACE.has(Object(error).cause?.code)) throw error
      return store(candidates, options, attempt + 1)
    }
  }

  /**
   * Invites by id. `enrolment.invite` goes by email address, and would make a new account for a user who was just
   * deleted.
   */
  async function invite({ id, email }: Candidate, by: Actor): Promise<boolean> {
    return email !== null && db.transaction((tx) => enrolment.inviteSubject(tx, id, email, by, { bulk: true }))
  }

  return {
    /**
     * Returns a verdict for each candidate, in order. If the process is killed, the next run sends the missing
     * invitations.
     */
    async run(candidates: Candidate[], options: BatchOptions): Promise<{ verdicts: Verdict[]; invited: number }> {
      const verdicts = candidates.length > 0 ? await store(candidates, options) : []
      const guests = options.invite ? candidates.filter((_, index) => verdicts[index]?.invitable) : []
      if (options.dryRun) return { verdicts, invited: guests.length }
      const sent = await pLimit(AT_ONCE).map(guests, (guest) => invite(guest, options.by))
      return { verdicts, invited: sent.filter(Boolean).length }
    },
  }
}

export default decorator('importBatch', NEEDS, createImportBatch)
