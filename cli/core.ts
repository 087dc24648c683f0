import Fastify from 'fastify'
import core from '../plugins/index.ts'
import type { Actor } from '../plugins/platform/client.ts'
import { isNewEmbedded } from '../plugins/platform/connect.ts'
import type { App } from '../plugins/platform/decorator.ts'
import { settingsFromEnv } from '../plugins/platform/settings.ts'
import { plain } from './output.ts'

/** The command line's authority is possession of the database and the secrets, so it has no name of its own. */
const BY_CLI: Actor = { actor: 'cli' }

/** Commands reach this through `onCore`. Log lines go to standard error, which keeps `--json` clean. */
export async function run<Result>(
  work: (app: App, by: Actor) => Promise<Result>,
  { existing = false } = {},
): Promise<Result> {
  const settings = settingsFromEnv(process.env)
  // A forgotten DATABASE_URL, or the wrong working folder, must not pass for an installation with no users.
  if (isNewEmbedded(settings)) {
    const absent = `DATABASE_URL is not set, and ${settings.dataDir} holds no embedded database.`
    if (existing) throw new Error(`${absent} Use the settings of the server.`)
    console.error(plain(`${absent} Creating an empty one.`))
  }
  const app = Fastify({ logger: { level: settings.logLevel, stream: process.stderr }, pluginTimeout: 0 })
  try {
    await app.register(core, { settings, background: false }).ready()
    return await work(app as unknown as App, BY_CLI)
  } finally {
    await app.close()
  }
}
