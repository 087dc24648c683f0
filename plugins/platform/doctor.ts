import type { Executor } from '../../db/connection.ts'
import { toProblem } from './errors.ts'
import type { Settings } from './settings.ts'

export interface Finding {
  /** What was checked, such as `mail`. */
  check: string
  status: 'ok' | 'warning' | 'failed'
  detail: string
}

/** A concern's part of `keyturn doctor`. It changes nothing. `db` is there only if the database is up to date. */
export type Check = (settings: Settings, db: Executor | undefined) => AsyncIterable<Finding>

export function failed(check: string, error: unknown): Finding {
  const { code, reason = '' } = toProblem(error)
  return { check, status: 'failed', detail: code === 'unavailable' ? reason : (error as Error).message }
}
