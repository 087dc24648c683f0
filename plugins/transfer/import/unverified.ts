import { normalizeEmail } from '../../platform/email-address.ts'
import { Problem } from '../../platform/errors.ts'
import { createDuplicateIndex, type Fingerprint, fingerprint } from './duplicate-index.ts'
import { duplicate } from './row-validation.ts'
import type { Reader, ReaderOptions, Row, UserRow } from './rows.ts'

/** The source wanted proof of the mailbox first, and a reset is that proof. Whoever chose the password may be a stranger. */
export function untilConfirmed(row: UserRow): UserRow {
  const { password, passwordHash, hashKind: _, ...rest } = row
  if (row.emailVerified || !(password ?? passwordHash)) return row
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

/** A row that could not be read counts too: it may be the owner's, who must find the address free once it is fixed. */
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

/** Of rows with one address, an unverified one yields wherever it stands. The first of them costs a second reading. */
export function ownersFirst(read: Reader): Reader {
  return async function* (paths: string[], options: ReaderOptions) {
    let owners: ReturnType<typeof createDuplicateIndex> | undefined
    for await (const rows of read(paths, options)) {
      const settled: Row[] = []
      for (const row of rows) {
        if (row.kind !== 'user' || row.emailVerified || !row.email) {
          settled.push(row)
          continue
        }
        if (!owners) {
          // A damaged file stops the import here, since the owner may be in the part that is lost.
          yield settled.splice(0)
          owners = await findOwners(read(paths, options))
        }
        const print = printOf(row.email)
        const owner = print && owners.find(print)
        settled.push(owner ? duplicate(row, 'address', owner, ', and not verified in this row') : row)
      }
      yield settled
    }
  }
}
