import { drizzle } from 'drizzle-orm/postgres-js'
import postgres from 'postgres'
import type { Connection } from './connection.ts'

export interface ServerOptions {
  url: string
  poolSize: number
  /** Seconds that any one wait may take. */
  timeout: number
  /** Whether statements may be named. Leave it off until it is known that no pooler is in the way. */
  prepare?: boolean
  /** Server settings for each connection. A pooler refuses these. */
  parameters?: Record<string, string>
}

export interface ServerConnection extends Connection {
  /** What is at the other end. */
  inspect(): Promise<{ pooler: boolean; isolation: string }>
}

export function connectToServer({
  url,
  poolSize,
  timeout,
  prepare = false,
  parameters,
}: ServerOptions): ServerConnection {
  const client = postgres(url, {
    max: poolSize,
    prepare,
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
    connection: { ...(!/[?&]application_name=/.test(url) && { application_name: 'keyturn' }), ...parameters },
  })
  return {
    orm: drizzle(client),
    close: () => client.end({ timeout: 2 }),
    async inspect() {
      const rows =
        await client`select pg_backend_pid() as pid, current_setting('default_transaction_isolation') as isolation`
      // A pooler greets each client with a process id of its own making.
      return { pooler: rows[0]?.pid !== rows.state.pid, isolation: rows[0]?.isolation }
    },
  }
}
