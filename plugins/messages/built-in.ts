import { existsSync, readdirSync, readFileSync } from 'node:fs'

/** ICU messages by id. */
export type Catalogue = Record<string, string>

export const BUILT_IN_LOCALES = ['en', 'zh-CN', 'pt-BR', 'de', 'es', 'fr']

/** Reads every area of a language that comes with Keyturn. */
export function readBuiltIn(locale: string): Catalogue {
  // The build copies the catalogues beside the bundled code. In the source they are at the root.
  const bundled = new URL(`messages/${locale}/`, import.meta.url)
  const folder = existsSync(bundled) ? bundled : new URL(`../../messages/${locale}/`, import.meta.url)
  const files = readdirSync(folder).filter((name) => name.endsWith('.json'))
  return Object.assign({}, ...files.map((name) => JSON.parse(readFileSync(new URL(name, folder), 'utf8'))))
}
