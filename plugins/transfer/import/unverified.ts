import { normalizeEmail } from '../../platform/email-address.ts'
import { Problem } from '../../platform/errors.ts'
import { createDuplicateIndex, type Fingerprint, fingerprint } from './duplicate-index.ts'
import { duplicate } from './row-validation.ts'
import type { Reader, ReaderOptions, Row, UserRow } from './rows.ts'

/**
 * Drops the password of a user whose email address was never confirmed, since a stranger may have chosen it. The user
 * gets in by a password reset, which proves that the mailbox is theirs.
 */
export function untilConfirmed(row: UserRow): UserRow {
  const { password, passwordHash, hashKind: _, ...rest } = row
  if (!row.email || row.emailVerified || !(password ?? passwordHash)) return row
  const detail =
    'The address was never confirmed, so the password does not move. A reset or an invitation lets them in.'
  return { ...rest, notes: [...(row.notes ?? []), { code: 'unconfirmed', detail }] }
}

function printOf(text: string | undefined): Fingerprint | undefined {
  try {
    return text ? fingerprint(normalizeEmail(text)) : undefined
  } catch (error) {
    if (error instanceof Problem) return undefined
    throw error
  }
}

/**
 * Indexes the email addresses of verified rows. Rejected rows count too: one may be the real owner's, and the address
 * must still be free when that row has been fixed.
 */
async function findOwners(source: AsyncIterable<Row[]>): Promise<ReturnType<typeof createDuplicateIndex>> {
  const owners = createDuplicateIndex()
  for await (const rows of source) {
    for (const row of rows) {
      if (row.kind !== 'rejected' && !(row.kind === 'user' && row.emailVerified)) continue
      const print = printOf(row.kind === 'user' ? row.email : row.who)
      if (print && !owners.find(print)) owners.add(print, row.place)
    }
  }
  return owners
}

/** The addresses that a row would take without having proved them: its own if unverified, and a username of that form. */
function claimsOf({ email, emailVerified, profile }: UserRow): string[] {
  const claims = email && !emailVerified ? [email] : []
  const username = profile?.username
  if (username?.includes('@') && String(printOf(username)) !== String(printOf(email))) claims.push(username)
  return claims
}

/**
 * Wraps a reader so that a row is rejected if it claims an address that a verified row anywhere has. To find those, the
 * files are read a second time when the first claim appears.
 */
export function ownersFirst(read: Reader): Reader {
  return async function* (paths: string[], options: ReaderOptions) {
    let owners: ReturnType<typeof createDuplicateIndex> | undefined
    for await (const rows of read(paths, options)) {
      const settled: Row[] = []
      for (const row of rows) {
        const claims = row.kind === 'user' ? claimsOf(row) : []
        if (row.kind !== 'user' || claims.length === 0) {
          settled.push(row)
          continue
        }
        if (!owners) {
          // The rows so far are passed on first: a damaged file stops the import here, since the owner may be in the
          // lost part.
          yield settled.splice(0)
          owners = await findOwners(read(paths, options))
        }
        const owner = claims
          .map(printOf)
          .map((print) => print && owners?.find(print))
          .find(Boolean)
        settled.push(owner ? duplicate(row, 'address', owner, ', and not verified in this row') : row)
      }
      yield settled
    }
  }
}
