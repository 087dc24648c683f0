import { randomBytes, scrypt } from 'node:crypto'
import { decrypt, encrypt } from '../../platform/cipher.ts'
import type { HeaderRecord, SectionBlock, SubjectRecord } from './export-format.ts'

export const FORMAT = 'keyturn-export'
export const VERSION = 2
/** Fixed by the version, so that a file cannot ask its reader for any amount of memory. */
const SCRYPT = { N: 2 ** 17, r: 8, p: 1, maxmem: 256 * 1024 * 1024 }

export function deriveKey(passphrase: string, salt: string): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    scrypt(passphrase.normalize('NFC'), Buffer.from(salt, 'base64'), 32, SCRYPT, (error, key) =>
      error ? reject(error) : resolve(key),
    )
  })
}

/** The name of the single encrypted field that each line of an export has. */
export type Part = 'check' | 'section' | 'subjects' | 'end'

/** What opens the lines of one file. */
export interface FileKey {
  key: Buffer
  version: number
}

/** The line's number is authenticated, so none can be dropped, repeated or moved. */
const context = (version: number, part: Part, line: number): string => `${FORMAT} ${version} ${part} ${line}`

function seal(key: Buffer, part: Part, line: number, value: unknown): string {
  return encrypt(key, context(VERSION, part, line), Buffer.from(JSON.stringify(value))).toString('base64')
}

/** Undefined if the key is wrong, or the line was altered or moved. */
export function unseal({ key, version }: FileKey, part: Part, line: number, sealed: unknown): unknown {
  const plain = typeof sealed === 'string' && decrypt(key, context(version, part, line), Buffer.from(sealed, 'base64'))
  return plain ? JSON.parse(plain.toString()) : undefined
}

/** Makes the lines of one file, which must be written in the order that they are made. */
export async function createEnvelope(passphrase: string) {
  const salt = randomBytes(16).toString('base64')
  const key = await deriveKey(passphrase, salt)
  let lines = 0
  const line = (part: Part, value: unknown, clear: object = {}): string =>
    `${JSON.stringify({ ...clear, [part]: seal(key, part, ++lines, value) })}\n`

  return {
    header: (record: HeaderRecord): string =>
      line('check', { ...record, createdAt: new Date() }, { format: FORMAT, version: VERSION, salt }),
    section: (block: SectionBlock): string => line('section', block),
    block: (records: SubjectRecord[]): string => line('subjects', records),
    end: (counts: object): string => line('end', counts),
  }
}
