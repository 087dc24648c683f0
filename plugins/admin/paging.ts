import { badField } from '../platform/errors.ts'

export const MAX_PAGE = 1000
const DEFAULT_PAGE = 50

export interface Paging {
  /** The cursor that the previous page returned as `next`. */
  after?: string | undefined
  limit?: number | undefined
}

export interface Page<Row> {
  rows: Row[]
  next: string | null
}

/**
 * Reads one page by key, not by offset, so the last page costs no more than the first. A cursor's key must match
 * `shape`.
 */
export async function page<Row>(
  { after, limit = DEFAULT_PAGE }: Paging,
  key: { of(row: Row): string; shape: RegExp },
  fetch: (after: string | undefined, limit: number) => Promise<Row[]>,
): Promise<Page<Row>> {
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_PAGE) {
    throw badField('invalid_request', 'limit', `must be a whole number from 1 to ${MAX_PAGE}`)
  }
  const start = after ? Buffer.from(after, 'base64url').toString() : undefined
  if (start !== undefined && !key.shape.test(start)) {
    throw badField('invalid_request', 'after', 'must be the `next` of an earlier page')
  }
  const found = await fetch(start, limit + 1)
  const last = found.length > limit ? found[limit - 1] : undefined
  return { rows: found.slice(0, limit), next: last ? Buffer.from(key.of(last)).toString('base64url') : null }
}
