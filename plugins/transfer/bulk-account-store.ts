import { type SQL, sql } from 'drizzle-orm'
import type { Executor, Transaction } from '../../db/connection.ts'
import { statement } from '../../db/statement.ts'
import { accountTokens } from '../../schema/account-tokens.ts'
import { accounts } from '../../schema/accounts.ts'
import { auditEvents } from '../../schema/audit.ts'
import { bindings, subjects } from '../../schema/identity-directory.ts'
import { passkeys } from '../../schema/passkeys.ts'
import { recoveryCodes, totp } from '../../schema/second-factors.ts'
import type { EventKind } from '../audit/audit-store.ts'
import { PASSWORD_PROVIDER } from '../identity/account-store.ts'
import { decorator } from '../platform/decorator.ts'
import type { Existing } from './import/verdict.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    bulkAccounts: ReturnType<typeof createBulkAccounts>
  }
}

export interface NewAccount {
  id: string
  /** Null for a deleted user, whose id is reserved but who gets no account. */
  email: string | null
  verified: boolean
  status: string
  hash: string | null | undefined
  kind: string | null | undefined
  created: string | undefined
  revoked: boolean | undefined
}

/**
 * Whether the subject `s` has an audit event of this kind. It is written so that Postgres uses the index on the
 * subject: the index on the kind would visit every imported user.
 */
const happened = (kind: EventKind): SQL =>
  sql`coalesce((select bool_or(kind = ${kind}) from ${auditEvents} where subject_id = s.id), false)`

// A batch travels as one JSON text, which both drivers pass on untouched.
const existing = statement<{ rows: string }, Existing & { wanted: string }>(
  (p) => sql`
    select r.id as wanted, s.status, s.type, a.email,
      case when a.email is distinct from r.email then ${happened('user_imported')} else false end as imported,
      case when a.email <> r.email then ${happened('email_changed')} else false end as "changedAddress",
      s.status = 'deleted' and s.version > 1 as "deletedHere",
      case when a.password_hash is null then not ${happened('user_invited')} else false end as uninvited
    from json_to_recordset(${p.rows}::text::json) as r (id text, email text)
    left join lateral (select * from ${subjects} where id = r.id limit 1) s on true
    left join lateral (select * from ${accounts} where subject_id = s.id limit 1) a on true
    left join lateral (select email from ${accounts} where email = r.email limit 1) owner on true
    where s.id is not null or owner.email is not null`,
)

const voidRegistrations = statement<{ emails: string }>(
  (p) => sql`
    delete from ${accountTokens}
    where subject_id is null and email = any(array(select json_array_elements_text(${p.emails}::text::json)))`,
)

const insert = statement<{ rows: string; actor: string | null; detail: string }>(
  (p) => sql`
    with r as (
      select * from json_to_recordset(${p.rows}::text::json) as r (
        id text, email text, verified bool, status text, hash text, kind text, created timestamptz, revoked bool)
    ), new_subjects as (
      insert into ${subjects} (id, type, status, created_at) select id, 'user', status, coalesce(created, now()) from r
    ), new_bindings as (
      insert into ${bindings} (provider, provider_subject, version, subject_id, state)
      select ${PASSWORD_PROVIDER}::text, id, 1, id, case when revoked then 'revoked' else 'active' end
      from r where email is not null
    ), new_accounts as (
      insert into ${accounts} (subject_id, email, email_verified, password_hash, hash_kind)
      select id, email, verified, hash, kind from r where email is not null
    )
    insert into ${auditEvents} (kind, subject_id, actor, detail)
    select 'user_imported', id, ${p.actor}::text, ${p.detail}::text::jsonb from r`,
)

/**
 * Forces index scans. Postgres keeps plans from when the tables were tiny, also for foreign key checks, and would scan
 * a whole table for every imported row.
 */
async function preferIndexes(tx: Transaction): Promise<void> {
  await tx.execute(sql`select set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)`)
}

/**
 * Reads and writes thousands of users at once. It uses the tables of other stores directly, so that a batch is one
 * statement.
 */
function createBulkAccounts() {
  return {
    /**
     * Finds what already exists under each id or email address, keyed by the wanted id. If both are free, there is no
     * entry.
     */
    async findExisting(tx: Transaction, wanted: Pick<NewAccount, 'id' | 'email'>[]): Promise<Map<string, Existing>> {
      await preferIndexes(tx)
      const rows = await existing(tx, { rows: JSON.stringify(wanted.map(({ id, email }) => ({ id, email }))) })
      return new Map(rows.map((row) => [row.wanted, row]))
    },

    /** All or none: an id or address that is taken fails the transaction. */
    async create(tx: Transaction, rows: NewAccount[], origin: { actor: string | null; from: string }): Promise<void> {
      await preferIndexes(tx)
      // Registration links are locked before accounts, in the same order as when a registration completes, to avoid a
      // deadlock.
      await voidRegistrations(tx, { emails: JSON.stringify(rows.map(({ email }) => email)) })
      await insert(tx, {
        rows: JSON.stringify(rows),
        actor: origin.actor,
        detail: JSON.stringify({ from: origin.from }),
      })
    },

    /**
     * Updates the planner's statistics. Each table gets its own statement, so that each has the whole DATABASE_TIMEOUT.
     */
    async analyze(on: Executor): Promise<void> {
      for (const table of [subjects, bindings, accounts, auditEvents, totp, recoveryCodes, passkeys])
        await on.execute(sql`analyze ${table}`)
    },
  }
}

export default decorator('bulkAccounts', [], createBulkAccounts)
