import { getDomain } from 'tldts'
import type { Executor } from '../../db/connection.ts'
import { CONCERNS } from '../../plugins/index.ts'
import { type Finding, failed } from '../../plugins/platform/doctor.ts'
import { isLoopback, isWebOrigin } from '../../plugins/platform/setting-types.ts'
import { envName, type Settings, SettingsError, settingsFromEnv } from '../../plugins/platform/settings.ts'
import { checkDatabase } from './database.ts'

/** What browsers compare before they send a SameSite cookie: the scheme and the registrable domain. */
function siteOf(url: string): string {
  const { protocol, hostname } = new URL(url)
  return protocol + (getDomain(hostname, { allowPrivateDomains: true }) ?? hostname)
}

function* checkSettings(settings: Settings): Generator<Finding> {
  yield { check: 'settings', status: 'ok', detail: `Valid. Tokens and links use ${settings.publicUrl}.` }
  const warn = (detail: string): Finding => ({ check: 'settings', status: 'warning', detail })
  if (!isLoopback(new URL(settings.publicUrl).hostname) && settings.trustProxy.length === 0) {
    yield warn('PUBLIC_URL implies a proxy, but TRUST_PROXY is empty: all clients would share one lockout bucket.')
  }
  for (const origin of settings.allowedOrigins.filter(isWebOrigin)) {
    if (siteOf(origin) === siteOf(settings.publicUrl)) continue
    yield warn(
      `${origin} in ALLOWED_ORIGINS is on another site than PUBLIC_URL, so browsers keep the sign-in cookie from it. Serve both from one site, or use the body transport there.`,
    )
  }
  for (const name of ['authJwtSecretPrevious', 'authEncryptionKeyPrevious'] as const) {
    if (settings[name]) yield warn(`${envName(name)} is set. Remove it when the change of key is done.`)
  }
}

async function* checkConcerns(settings: Settings, db: Executor | undefined): AsyncGenerator<Finding> {
  for (const [name, { doctor }] of Object.entries(CONCERNS)) {
    try {
      if (doctor) yield* (await doctor()).default(settings, db)
    } catch (error) {
      yield failed(name, error)
    }
  }
}

/** Runs every check of `keyturn doctor`. It changes nothing: it neither migrates nor sends mail. */
export async function* examine(env: NodeJS.ProcessEnv): AsyncGenerator<Finding> {
  let settings: Settings
  try {
    settings = settingsFromEnv(env)
  } catch (error) {
    if (!(error instanceof SettingsError)) throw error
    for (const detail of error.problems) yield { check: 'settings', status: 'failed', detail }
    return
  }
  yield* checkSettings(settings)
  yield* checkDatabase(settings, checkConcerns)
}
