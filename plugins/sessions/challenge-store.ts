import { lt, sql } from 'drizzle-orm'
import type { Executor, Transaction } from '../../db/connection.ts'
import { deleteBatch, fromNow, statement } from '../../db/statement.ts'
import { accounts } from '../../schema/accounts.ts'
import { challenges } from '../../schema/second-factors.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { randomToken } from '../platform/secrets.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    challenges: ReturnType<typeof createChallenges>
  }
}

const NEEDS = ['settings', 'keys', 'registry'] as const

type Waiting = Omit<typeof challenges.$inferInsert, 'hash' | 'expiresAt'>

const issue = statement<Waiting & { hash: Buffer; lifetime: number }>(
  (p) => sql`
    insert into ${challenges} (hash, subject_id, provider, provider_subject, credential_version, amr, require_multi_factor, expires_at)
    values (${p.hash}, ${p.subjectId}, ${p.provider}, ${p.providerSubject}, ${p.credentialVersion}, ${p.amr}::text[],
      ${p.requireMultiFactor},      ${fromNow(p.lifetime)})`,
)

// A reset, a new password or address, and a disable all raise the credential version, and so void every challenge.
const peek = statement<{ hash: Buffer }, Waiting>(
  (p) => sql`
    select subject_id as "subjectId", provider, provider_subject as "providerSubject",
      credential_version as "credentialVersion", amr, require_multi_factor as "requireMultiFactor"
    from ${challenges} c
    where hash = ${p.hash} and expires_at > now()
      and credential_version = (select credential_version from ${accounts} where subject_id = c.subject_id)`,
)

const consume = statement<{ hash: Buffer }, { one: number }>(
  (p) => sql`delete from ${challenges} where hash = ${p.hash} and expires_at > now() returning 1 as one`,
)

function createChallenges({ settings, keys, registry }: With<typeof NEEDS>) {
  const store = {
    async issue(tx: Transaction, evidence: Waiting, lifetime = settings.challengeLifetime): Promise<string> {
      const challenge = randomToken()
      await issue(tx, {
        ...evidence,
        requireMultiFactor: evidence.requireMultiFactor ?? false,
        hash: keys.tokenHash(challenge),
        lifetime,
      })
      return challenge
    },

    async peek(on: Executor, challenge: string): Promise<Waiting | undefined> {
      return (await peek(on, { hash: keys.tokenHash(challenge) }))[0]
    },

    /** Of simultaneous calls, one gets true. */
    async consume(tx: Transaction, challenge: string): Promise<boolean> {
      return (await consume(tx, { hash: keys.tokenHash(challenge) })).length > 0
    },

    sweep(tx: Transaction, limit: number): Promise<number> {
      return deleteBatch(tx, challenges.hash, lt(challenges.expiresAt, sql`now()`), limit)
    },
  }
  registry.sweeps.push(store.sweep)
  return store
}

export default decorator('challenges', NEEDS, createChallenges)
