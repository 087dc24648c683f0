import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import Fastify from 'fastify'
import core from '../plugins/index.ts'
import { isNewEmbedded, needsSetUp } from '../plugins/platform/connect.ts'
import type { App } from '../plugins/platform/decorator.ts'
import type { Actor } from '../plugins/platform/request-origin.ts'
import { type Settings, settingsFromEnv } from '../plugins/platform/settings.ts'
import { plain } from './output.ts'

/**
 * Commands have no signed-in user: anyone with the database and the secrets can run them. The audit trail says `cli`.
 */
const BY_CLI: Actor = { actor: 'cli' }

export type Work<Result> = (app: App, by: Actor) => Promise<Result>

export interface RunOptions {
  /** Refuses to create an embedded database. */
  existing?: boolean
  /** The command writes nothing, so no database, tables or secrets are created for it either. */
  dryRun?: boolean
}

/** Starts the core plugins and runs `work`. Commands call this through `onCore` in action.ts. */
export async function run<Result>(work: Work<Result>, { existing, dryRun }: RunOptions = {}): Promise<Result> {
  const settings = settingsFromEnv(process.env)
  const absent = `DATABASE_URL is not set, and ${settings.dataDir} holds no embedded database.`
  if (dryRun && (await needsSetUp(settings))) {
    const why = isNewEmbedded(settings) ? absent : 'The database has not been used yet.'
    console.error(plain(`${why} The dry run uses an empty, temporary one.`))
    const dataDir = mkdtempSync(join(tmpdir(), 'keyturn-dry-run-'))
    const temporary = { ...settings, databaseUrl: undefined, dataDir }
    return runWith(temporary, work).finally(() => rmSync(dataDir, { recursive: true, force: true }))
  }
  // A forgotten DATABASE_URL, or the wrong working folder, must not pass for an installation with no users.
  if (isNewEmbedded(settings)) {
    if (existing) throw new Error(`${absent} Use the settings of the server.`)
    console.error(plain(`${absent} Creating an empty one.`))
  }
  return runWith(settings, work)
}

/** Log lines go to standard error, which keeps `--json` clean. */
async function runWith<Result>(settings: Settings, work: Work<Result>): Promise<Result> {
  const app = Fastify({ logger: { level: settings.logLevel, stream: process.stderr }, pluginTimeout: 0 })
  try {
    await app.register(core, { settings, background: false, migrate: false }).ready()
    return await work(app as unknown as App, BY_CLI)
  } finally {
    await app.close()
  }
}
