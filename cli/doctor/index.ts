import { existsSync } from 'node:fs'
import { dirname } from 'node:path'
import Fastify from 'fastify'
import { legacyPanelWarnings } from '../../plugins/legacy-panel/warnings.ts'
import mailTransport from '../../plugins/mail/transport.ts'
import type { App } from '../../plugins/platform/decorator.ts'
import { type Finding, failed } from '../../plugins/platform/finding.ts'
import { isLoopback } from '../../plugins/platform/setting-types.ts'
import settingsPlugin, {
  envName,
  type Settings,
  SettingsError,
  settingsFromEnv,
} from '../../plugins/platform/settings.ts'
import { checkDatabase } from './database.ts'

function* checkSettings(settings: Settings): Generator<Finding> {
  yield { check: 'settings', status: 'ok', detail: `Valid. Tokens and links use ${settings.publicUrl}.` }
  const warn = (detail: string): Finding => ({ check: 'settings', status: 'warning', detail })
  if (!isLoopback(new URL(settings.publicUrl).hostname) && settings.trustProxy.length === 0) {
    yield warn('PUBLIC_URL implies a proxy, but TRUST_PROXY is empty: all clients would share one lockout bucket.')
  }
  for (const name of ['authJwtSecretPrevious', 'authEncryptionKeyPrevious'] as const) {
    if (settings[name]) yield warn(`${envName(name)} is set. Remove it when the change of key is done.`)
  }
}

async function checkMail(settings: Settings): Promise<Finding> {
  const app = Fastify()
  try {
    await app.register(settingsPlugin, { settings }).register(mailTransport)
    // Verifying a mail folder creates it, and the data folder must stay as it is.
    const { mailDir, dataDir } = settings
    const wouldCreate = mailDir && dirname(mailDir) === dataDir && !existsSync(mailDir)
    if (!wouldCreate) await (app as unknown as App).mailTransport.verify?.()
    const detail = settings.smtpUrl
      ? 'The SMTP server accepts the connection.'
      : `Written to files in ${settings.mailDir}.`
    return { check: 'mail', status: 'ok', detail }
  } catch (error) {
    return failed('mail', error)
  } finally {
    await app.close()
  }
}

async function* checkLegacyPanel(settings: Settings): AsyncGenerator<Finding> {
  const check = 'legacy panel'
  if (!settings.legacyPanelStore) return
  const reader = (await import('../../plugins/legacy-panel/file-reader.ts')).fileReader(settings.legacyPanelStore)
  yield await reader.read().then(
    (): Finding => ({ check, status: 'ok', detail: 'The store is readable.' }),
    (fault: Error): Finding => ({ check, status: 'failed', detail: `The store ${fault.message}.` }),
  )
  reader.close?.()
  for (const detail of legacyPanelWarnings(settings)) yield { check, status: 'warning', detail }
}

/** Looks, and changes nothing: it neither migrates nor sends mail. */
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
  yield* checkDatabase(settings)
  yield await checkMail(settings)
  yield* checkLegacyPanel(settings)
}
