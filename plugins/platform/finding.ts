import { toProblem } from './errors.ts'

export interface Finding {
  check: 'settings' | 'database' | 'migrations' | 'encryption key' | 'mail' | 'legacy panel'
  status: 'ok' | 'warning' | 'failed'
  detail: string
}

export function failed(check: Finding['check'], error: unknown): Finding {
  const { code, reason = '' } = toProblem(error)
  return { check, status: 'failed', detail: code === 'unavailable' ? reason : (error as Error).message }
}
