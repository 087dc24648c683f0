import type { FactorRecord, SubjectRecord } from '../keyturn/export-format.ts'

/** Where a row is: enough for an operator to find it again. */
export interface Place {
  file: string
  /** A line of a text file, or the position in a list of users. Both count from 1. */
  unit: 'line' | 'user'
  row: number
}

/** Something in the source that Keyturn has no place for. It does not stop the row. */
export interface Note {
  /** Notes are counted by code, so it comes from a small fixed set, such as `roles`. */
  code: string
  detail: string
}

/** A person, as every reader gives it. The pipeline checks the id and normalises the address. */
export interface UserRow {
  kind: 'user'
  place: Place
  /** Without one, the pipeline derives it from the address. */
  id?: string | undefined
  /** Only a `deleted` row may lack it. */
  email?: string | undefined
  emailVerified: boolean
  /** A `deleted` row is a tombstone: it reserves its id, and stores no address or password. */
  status: 'active' | 'disabled' | 'deleted'
  passwordHash?: string | undefined
  /** Absent or null with a `passwordHash` that is Keyturn's own. */
  hashKind?: string | null | undefined
  /** In the clear, as hand-written realms have it. It is hashed before it is stored. */
  password?: string | undefined
  createdAt?: Date | undefined
  /** The password binding was revoked. */
  bindingRevoked?: boolean | undefined
  /** Stored in the transaction that makes the account, and never afterwards. */
  factors?: FactorRecord[] | undefined
  /** Names of factors that cannot move and must not be lost. A row with any is held back: see vetting.ts. */
  strandedFactors?: string[] | undefined
  notes?: Note[] | undefined
}

/** A line of the report: a row that gives no account, or a remark. */
export interface Refusal {
  /** `skipped` is for what is no person, such as a machine account: it is reported, but the import is still clean. */
  kind: 'rejected' | 'skipped' | 'note'
  place: Place
  /** From a small fixed set, such as `unusable_hash`. */
  code: string
  /** Never a password or a hash. */
  detail: string
  /** The address, name or id by which an operator knows the row. */
  who?: string | undefined
}

/** A service or the legacy subject. Only Keyturn's own export has them. */
export interface SubjectRow {
  kind: 'subject'
  place: Place
  record: SubjectRecord
}

/** The key of derived ids in the installation that wrote an export. It comes before that file's users. */
export interface ImportKeyRow {
  kind: 'import_key'
  key: Buffer
}

export type Row = UserRow | SubjectRow | ImportKeyRow | Refusal

export interface ReaderOptions {
  /** Which realm of a Keycloak export to read. */
  realm?: string | undefined
  /** Which comes first in a date such as 01/02/2024. */
  dateOrder?: 'dmy' | 'mdy' | undefined
  /** Columns of a CSV file, each with the known name by which it is read. */
  column?: [theirs: string, known: string][] | undefined
  ignoreColumn?: string[] | undefined
  /** The operator's word that a Supabase file needs no column about second factors. */
  withoutSecondFactors?: boolean | undefined
  /** Whether the source let an unverified address sign in, where the operator knows better than the file. */
  unverified?: 'allow' | 'reset' | undefined
  /** Opens the secrets in Keyturn's own export. */
  passphrase?: string | undefined
}

/** Streams the rows of files, in batches of any modest size. Throws `BadFile`, after yielding the rows before it. */
export type Reader = (paths: string[], options: ReaderOptions) => AsyncIterable<Row[]>

/** A file that is wrong as a whole, or cut off. */
export class BadFile extends Error {
  constructor(file: string, complaint: string, place?: string) {
    super(`${file}${place ? `, ${place}` : ''}: ${complaint}`)
  }
}
