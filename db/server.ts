import { drizzle } from 'drizzle-orm/postgres-js'
import postgres, { type Sql, type TransactionSql } from 'postgres'
import type { Connection } from './connection.ts'
import { readDatabaseUrl } from './url.ts'

export interface ServerOptions {
  url: string
  poolSize: number
  /** Seconds that any one wait may take. */
  timeout: number
  /** Whether statements may be named. Leave it off until it is known that no pooler is in the way. */
  prepare?: boolean
  /** What `inspect` found at the other end. Once that is known, Postgres can be made to enforce the timeout too. */
  route?: 'direct' | 'pooler'
  /** Whether to give up connections to a read-only server, which would outlast the failover that led there. */
  writableOnly?: boolean
}

export interface ServerConnection extends Connection {
  /** What is at the other end. */
  inspect(): Promise<{ pooler: boolean; isolation: string }>
}

function readOnlyError(): Error {
  const message = 'DATABASE_URL leads to a read-only server, such as a standby. Keyturn needs the primary.'
  return Object.assign(new Error(message), { code: '25006' })
}

export function connectToServer(options: ServerOptions): ServerConnection {
  const { poolSize, timeout, prepare = false, route, writableOnly = false } = options
  const { url, severalHosts, ssl, keepAlive } = readDatabaseUrl(options.url)
  // A replica that freezes or vanishes cannot cancel its work, and would hold its locks against all the others.
  const limits = { statement_timeout: `${timeout}s`, idle_in_transaction_session_timeout: `${timeout}s` }
  const session: Record<string, string> =
    route === 'direct' ? { default_transaction_isolation: 'read committed', ...limits } : {}
  const client = postgres(url, {
    max: poolSize,
    prepare,
    ssl,
    keep_alive: keepAlive,
    // The driver judges by the server's greeting, and a pooler may repeat the greeting of a server that it has left.
    ...((severalHosts || (writableOnly && route === 'direct')) && { target_session_attrs: 'read-write' }),
    // An unnamed statement begins with a Describe. Behind another query's Sync, PgBouncer 1.18 can lose its answer.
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
      // PgBouncer and Neon's proxy greet each client with a process id of their own making, and RDS Proxy with none.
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
      // Closing our end would leave the pooler's own connection in its pool. This ends that, and fails the transaction.
      return readOnly ? tx`select pg_terminate_backend(pg_backend_pid())` : work(tx)
    }).finally(() => {
      if (readOnly) throw readOnlyError()
    })
  }
  Object.assign(client, { begin: guarded })
}
