import type { Ledger } from './users/ledger.ts'

export const RECORDS = `select
  (select count(*)::int from keyturn.audit_events where kind = 'refresh_reuse_detected') as alarms,
  (select count(*)::int from keyturn.outbox where state = 'failed') as failed,
  (select count(*)::int from keyturn.accounts) as accounts`

/** Judges the row of `RECORDS`: what clients cannot see. Nobody in the drill steals a token, so any alarm is false. */
export function judgeRecords(ledger: Ledger, row: Record<string, unknown> | undefined): void {
  if (!row) throw new Error('The records could not be read')
  for (let n = 0; n < Number(row.alarms); n++) ledger.breach('theft', 'The audit trail holds refresh_reuse_detected')
  for (let n = 0; n < Number(row.failed); n++) ledger.breach('mail', 'The outbox gave up on a mail')
  const acknowledged = ledger.counts.get('Accounts') ?? 0
  if (Number(row.accounts) < acknowledged) ledger.breach('account', `${row.accounts} of ${acknowledged} are stored`)
}
