import { badField } from '../platform/errors.ts'
import { duration } from '../platform/setting-types.ts'

const ISO = /^([1-9]\d{3}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+ -]\d\d:?\d\d)?)?$/

/** An ISO 8601 date or time, in UTC unless it says otherwise, or an age such as `2h`. Other spellings are ambiguous. */
export function parseInstant(input: string, field: string): Date {
  const text = input.trim().toUpperCase()
  if (/^[1-9]\d{0,2} ?[SMHD]$/.test(text)) return new Date(Date.now() - duration(text) * 1000)
  const [, day, time = '00:00', zone = 'Z'] = ISO.exec(text) ?? []
  // An unescaped + in a query arrives as a space.
  const instant = new Date(`${day}T${time}${zone.replace(' ', '+')}`)
  // Date would turn 30 February into March.
  if (instant.getUTCFullYear() < 9999 && new Date(`${day}`).toISOString().startsWith(`${day}`)) return instant
  throw badField('invalid_request', field, 'must be like 2027-01-31, 2027-01-31T14:00Z or, counting back from now, 2h')
}
