import { type Candidate, remark } from './row-validation.ts'
import type { Refusal } from './rows.ts'

/** What the database holds under a candidate's id and address. */
export interface Existing {
  /** Null, like the subject's other fields, if the id is free and only the email address is taken. */
  status: string | null
  type: string | null
  /** The subject's address now. */
  email: string | null
  /** The subject came by import. */
  imported: boolean
  changedAddress: boolean
  deletedHere: boolean
  /** Has no password, and was never sent a link to set one. */
  uninvited: boolean
}

export interface Verdict {
  outcome: 'imported' | 'unchanged' | 'rejected'
  remarks: Refusal[]
  invitable: boolean
}

/** Decides what happens to a row, in a dry run as in a real one. An import never changes an existing account. */
export function judge({ row, email }: Candidate, existing: Existing | undefined): Verdict {
  const hasPassword = Boolean(row.passwordHash ?? row.password)
  const invitable = row.status === 'active' && !row.bindingRevoked && !hasPassword
  if (!existing) {
    const remarks = (row.notes ?? []).map(({ code, detail }) => remark(row, 'note', code, detail))
    return { outcome: 'imported', remarks, invitable }
  }
  const rejected = (code: string, detail: string): Verdict => ({
    outcome: 'rejected',
    remarks: [remark(row, 'rejected', code, detail)],
    invitable: false,
  })
  const unchanged = (detail?: string): Verdict => ({
    outcome: 'unchanged',
    remarks: detail ? [remark(row, 'note', 'differs_here', detail)] : [],
    invitable: invitable && existing.status === 'active' && existing.uninvited && existing.email === email,
  })

  if (existing.status === null) {
    // A row with only an email address is satisfied by the existing account. Any other would lose its id, password,
    // factor or ban.
    if (row.id === undefined && invitable && !row.factors?.length) return unchanged()
    return rejected('email_taken', 'Another account here has this address.')
  }
  if (existing.status === 'deleted') {
    if (row.status === 'deleted') return unchanged()
    if (existing.imported && existing.deletedHere) return unchanged('Deleted here since its import, and stays so.')
    return rejected('id_reserved', 'The id is that of a deleted account.')
  }
  if (existing.type !== 'user' || existing.email === null) {
    return rejected('id_reserved', 'The id belongs to a service or to the legacy user.')
  }
  if (row.status === 'deleted') return rejected('id_taken', 'Deleted in the source, but the id has an account here.')
  if (existing.email !== email) {
    if (existing.imported && existing.changedAddress) return unchanged('The address was changed here, and stays so.')
    return rejected('id_taken', 'An account with another address has this id.')
  }
  const lifted = row.status === 'disabled' && existing.status === 'active'
  return unchanged(lifted ? 'Disabled in the source, but active here.' : undefined)
}
