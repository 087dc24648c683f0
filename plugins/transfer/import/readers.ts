import type { Reader } from './rows.ts'

/** The reader for each value of `--from`. Each loads only when it is used. */
export const READERS = {
  keycloak: async () => (await import('../keycloak/reader.ts')).readKeycloak,
  csv: async () => (await import('../csv/reader.ts')).readCsv,
  // The CSV reader also takes one JSON object a line, as Auth0 writes them.
  auth0: async () => (await import('../csv/reader.ts')).readCsv,
  keyturn: async () => (await import('../keyturn/reader.ts')).readKeyturn,
} satisfies Record<string, () => Promise<Reader>>

export type Format = keyof typeof READERS
