import { randomBytes } from 'node:crypto'
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { remember, SECRETS_FILE } from '../../db/data-folder.ts'
import { parseFields } from './json.ts'
import { envName, REQUIRED_SECRETS, type Settings, SettingsError } from './settings.ts'

export type Secrets = Record<(typeof REQUIRED_SECRETS)[number], string>

/** 256 random bits as base64url: the form of every token and secret that Keyturn makes. */
export function randomToken(): string {
  return randomBytes(32).toString('base64url')
}

/** Makes new secrets, keyed by the names of their environment variables. */
export function generateSecrets(): Record<string, string> {
  return Object.fromEntries(REQUIRED_SECRETS.map((name) => [envName(name), randomToken()]))
}

/** Whether `loadSecrets` would have to make new ones. */
export function lacksSecrets(settings: Settings): boolean {
  return REQUIRED_SECRETS.some((name) => !settings[name]) && !existsSync(join(settings.dataDir, SECRETS_FILE))
}

/**
 * Marks the data folder as having had its database and secrets, so that losing one is an error and not a fresh start.
 */
export function rememberParts(settings: Settings): void {
  if (settings.databaseUrl || lacksSecrets(settings)) return
  remember(settings.dataDir, 'secrets')
  remember(settings.dataDir, 'database')
}

/**
 * Returns the configured secrets. In embedded mode, missing ones come from the data folder, which the caller must have
 * locked.
 */
export function loadSecrets(settings: Settings): Secrets {
  const file = join(settings.dataDir, SECRETS_FILE)
  const entries = REQUIRED_SECRETS.map((name) => [name, settings[name] ?? storedSecret(file, envName(name))])
  return Object.fromEntries(entries)
}

function storedSecret(file: string, name: string): string {
  if (!existsSync(file)) {
    writeFileSync(`${file}.new`, `${JSON.stringify(generateSecrets(), null, 2)}\n`, { mode: 0o600, flush: true })
    renameSync(`${file}.new`, file)
  }
  const value = parseFields(readFileSync(file, 'utf8'))?.[name]
  if (typeof value === 'string' && value.length >= 32) return value
  throw new SettingsError([`${file} is damaged: it has no usable ${name}. Restore it from a backup.`])
}
