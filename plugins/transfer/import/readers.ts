import type { Reader } from './rows.ts'

/** By the value of `--from`. Each loads only when it is used. */
export const READERS = {
  keycloak: async () => (await import('./keycloak.ts')).readKeycloak,
  csv: async () => (await import('./csv.ts')).readCsv,
  keyturn: async () => (await import('./keyturn.ts')).readKeyturn,
} satisfies Record<string, () => Promise<Reader>>

export type Format = keyof typeof READERS
