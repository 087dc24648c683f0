import type { ReaderOptions } from './rows.ts'

/** A value that cannot be read. Its row is rejected, and the import goes on. */
export class BadCell extends Error {}

const TRUE = /^(t|true|y|yes|1|1\.0|on|x|wahr|ja|vrai|oui|verdadero|s[ií])$/i
const FALSE = /^(f|false|n|no|0|0\.0|off|falsch|nein|faux|non|falso)$/i
const YEAR_FIRST = /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)(.*)$/
const YEAR_LAST = /^(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4})(?!\d)(.*)$/
const NAMED_MONTH = /^(?:[a-z]+,? )?(?:(\d\d?)[ .-]+([a-z]{3,9})|([a-z]{3,9})\.? (\d\d?))[ ,.-]+(\d{4})(?!\d)(.*)$/i
const TIME =
  /^(?:(?:T|,? +)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)? ?(?:Z|UTC|GMT)? ?(?:([+-])(\d\d):?(\d\d)?)?(?: UTC| \(.*\))?)?$/i
const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec']
/** Spreadsheets count days from 30 December 1899. */
const SPREADSHEET_EPOCH = Date.UTC(1899, 11, 30)

/** Only short values are quoted in errors, because a shifted column can put a password hash in any cell. */
const shown = (value: string): string => (value.length <= 35 ? `"${value}"` : 'a long text')

export function readFlag(value: string | undefined, field: string): boolean {
  if (value === undefined || FALSE.test(value)) return false
  if (TRUE.test(value)) return true
  throw new BadCell(`${field} is ${shown(value)}. Write true or false.`)
}

/** For a column such as `deleted_at`, where any date means yes and it does not matter which. */
export function readFlagOrMoment(value: string | undefined, field: string): boolean {
  if (value === undefined || FALSE.test(value)) return false
  return TRUE.test(value) || Boolean(readMoment(value, field, 'any'))
}

/** For a column that holds a secret, in whatever form. */
export const holdsSomething = (value: string | undefined): boolean => value !== undefined && !FALSE.test(value)

function at(year: number, month: number, day: number, clock = ''): number {
  const time = TIME.exec(clock)
  const midnight = new Date(Date.UTC(year, month - 1, day))
  if (!time || midnight.getUTCMonth() !== month - 1) return Number.NaN
  const [, hours = 0, minutes = 0, seconds = '0', half, sign, zoneHours = 0, zoneMinutes = 0] = time
  if (+hours > 24 || +minutes > 59) return Number.NaN
  const hour = half ? (+hours % 12) + (half.toLowerCase() === 'pm' ? 12 : 0) : +hours
  const zone = (sign === '-' ? -1 : 1) * (+zoneHours * 60 + +zoneMinutes)
  return midnight.getTime() + (hour * 60 + +minutes - zone) * 60_000 + Math.round(+seconds.replace(',', '.') * 1000)
}

type DateOrder = ReaderOptions['dateOrder'] | 'any'

function milliseconds(value: string, field: string, order: DateOrder): number {
  if (/^\d{12,14}$/.test(value)) return +value
  if (/^\d{9,10}(\.\d+)?$/.test(value)) return +value * 1000
  if (/^\d{5}([.,]\d+)?$/.test(value)) return SPREADSHEET_EPOCH + Math.round(+value.replace(',', '.') * 86_400) * 1000
  const iso = YEAR_FIRST.exec(value) ?? /^(\d{4})(\d\d)(\d\d)$/.exec(value)
  if (iso) return at(Number(iso[1]), Number(iso[2]), Number(iso[3]), iso[4])
  const named = NAMED_MONTH.exec(value)
  if (named) {
    const month = MONTHS.indexOf((named[2] ?? named[3] ?? '').slice(0, 3).toLowerCase()) + 1
    return at(Number(named[5]), month, Number(named[1] ?? named[4]), named[6])
  }
  const [, first = '', separator, second = '', year = '', clock] = YEAR_LAST.exec(value) ?? []
  if (!separator) return Number.NaN
  const dayFirst = at(+year, +second, +first, clock)
  const monthFirst = at(+year, +first, +second, clock)
  if (order === 'mdy') return monthFirst
  if (order === 'dmy' || separator === '.' || Number.isNaN(monthFirst)) return dayFirst
  if (order === 'any' || Number.isNaN(dayFirst) || dayFirst === monthFirst) return monthFirst
  throw new BadCell(`${field} is ${shown(value)}, which could be either of two days. Add --date-order dmy or mdy.`)
}

/** A time without a zone is in UTC. `Date.parse` would use this machine's zone, and guess at the rest. */
export function readMoment(value: string | undefined, field: string, order?: DateOrder): Date | undefined {
  if (value === undefined || value === '0') return undefined
  const moment = new Date(value.length > 80 ? Number.NaN : milliseconds(value.replace(/\s/g, ' '), field, order))
  if (moment.getUTCFullYear() >= 1 && moment.getUTCFullYear() <= 9999) return moment
  throw new BadCell(`${field} is ${shown(value)}. Write a date as 2024-12-31 or 2024-12-31T23:59:00Z.`)
}
