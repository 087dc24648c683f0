import { drizzle } from 'drizzle-orm/postgres-js'
import postgres, { type Sql, type TransactionSql } from 'postgres'
import type { Connection } from './connection.ts'
import { readDatabaseUrl } from './url.ts'

export interface ServerOptions {
  url: string
  poolSize: number
  /** Seconds that any one wait may take. */
  timeout: number
  /**
   * Whether to use named prepared statements. Leave it off until it is known that no connection pooler is in between.
   */
  prepare?: boolean
  /** Whether `inspect` found Postgres itself or a pooler. Once that is known, Postgres can enforce the timeout too. */
  route?: 'direct' | 'pooler'
  /**
   * Whether to close connections to a read-only server. After a failover they would otherwise stay open on a standby.
   */
  writableOnly?: boolean
}

export interface ServerConnection extends Connection {
  /** Finds out whether a connection pooler is in between, and the default isolation level. */
  inspect(): Promise<{ pooler: boolean; isolation: string }>
}

function readOnlyError(): Error {
  const message = 'DATABASE_URL leads to a read-only server, such as a standby. Keyturn needs the primary.'
  return Object.assign(new Error(message), { code: '25006' })
}

export function connectToServer(options: ServerOptions): ServerConnection {
  const { poolSize, timeout, prepare = false, route, writableOnly = false } = options
  const { url, severalHosts, ssl, keepAlive } = readDatabaseUrl(options.url)
  // Postgres enforces these limits itself, because a Keyturn process that freezes or vanishes would keep its locks.
  const limits = { statement_timeout: `${timeout}s`, idle_in_transaction_session_timeout: `${timeout}s` }
  const session: Record<string, string> =
    route === 'direct' ? { default_transaction_isolation: 'read committed', ...limits } : {}
  const client = postgres(url, {
    max: poolSize,
    prepare,
    ssl,
    keep_alive: keepAlive,
    // The driver trusts what the server reports on connecting. A pooler may repeat the report of a server that it has
    // left.
    ...((severalHosts || (writableOnly && route === 'direct')) && { target_session_attrs: 'read-write' }),
    // No pipelining of unnamed statements: PgBouncer 1.18 can lose the answer to a Describe that follows another's
    // Sync.
    max_pipeline: prepare ? 100 : 1,
    connect_timeout: timeout,
    queue_timeout: timeout,
    query_timeout: timeout,
    cancel_timeout: 1,
    // The default back-off grows to 20 s, and would keep the service down long after a short restart.
    backoff: () => 0.2,
    onnotice: () => {},
    // What is given here overrules the URL.
    connection: { ...(!/[?&]application_name=/.test(url) && { application_name: 'keyturn' }), ...session },
  })
  if (route === 'pooler') guardTransactions(client, limits, writableOnly)

  return {
    orm: drizzle(client),
    close: () => client.end({ timeout: 2 }),
    async ping() {
      const ask = (on: Sql | TransactionSql) => on`show transaction_read_only`
      const [row] = await (route === 'pooler' ? client.begin(ask) : ask(client)).catch((error) => {
        // This is all that the driver says when no host meets target_session_attrs.
        throw error.code === 'CONNECTION_DESTROYED' && !error.cause ? readOnlyError() : error
      })
      if (row?.transaction_read_only !== 'off') throw readOnlyError()
    },
    async inspect() {
      const rows =
        await client`select pg_backend_pid() as pid, current_setting('default_transaction_isolation') as isolation`
      // PgBouncer and Neon's proxy report a made-up process id on connecting, and RDS Proxy reports none.
      return { pooler: rows[0]?.pid !== rows.state.pid, isolation: rows[0]?.isolation }
    },
  }
}

/**
 * A pooler refuses or silently drops the settings of a connection, and may give each transaction another server
 * connection. So each transaction sets the limits for itself, and checks the server that it was given.
 */
function guardTransactions(client: Sql, limits: Record<string, string>, writableOnly: boolean): void {
  const settings = Object.entries(limits).map(([name, value]) => `set local ${name} = '${value}';`)
  // None of these takes a snapshot, so the transaction can still choose its isolation level.
  const opening = `${settings.join(' ')} show transaction_read_only`
  const { begin } = client
  function guarded(work: (tx: TransactionSql) => unknown): Promise<unknown> {
    let readOnly = false
    return begin(async (tx) => {
      const results = await tx.unsafe(opening)
      readOnly = writableOnly && results.flat().at(-1)?.transaction_read_only === 'on'
      // Closing our connection would leave the pooler's connection to the read-only server in its pool. Terminating the
      // backend closes that one, and fails the transaction.
      return readOnly ? tx`select pg_terminate_backend(pg_backend_pid())` : work(tx)
    }).finally(() => {
      if (readOnly) throw readOnlyError()
    })
  }
  Object.assign(client, { begin: guarded })
}
