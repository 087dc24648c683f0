import type { Command } from 'commander'
import type { Finding } from '../plugins/platform/doctor.ts'
import { onCore } from './action.ts'
import { print, table } from './output.ts'

export function addSetupCommands(program: Command): void {
  program
    .command('serve')
    .description('run the server')
    .action(async () => {
      const { settingsFromEnv } = await import('../plugins/platform/settings.ts')
      const settings = settingsFromEnv(process.env)
      const { serve } = await import('../server.ts')
      await serve(settings)
    })

  program
    .command('migrate')
    .description('bring the database up to date, and exit')
    .action(async (_options, command: Command) => {
      const { settingsFromEnv } = await import('../plugins/platform/settings.ts')
      const { migrateDatabase } = await import('../plugins/platform/connect.ts')
      const applied = await migrateDatabase(settingsFromEnv(process.env))
      print(command, { applied }, `The database is up to date. Migrations applied now: ${applied}.`)
    })

  program
    .command('doctor')
    .description('check the settings, the database, its migrations, the encryption key and mail, changing nothing')
    .action(async (_options, command: Command) => {
      const { examine } = await import('./doctor/index.ts')
      const findings: Finding[] = []
      for await (const finding of examine(process.env)) findings.push(finding)
      const ok = findings.every(({ status }) => status !== 'failed')
      print(command, { ok, findings }, table(findings))
      if (!ok) process.exitCode = 1
    })

  program
    .command('reencrypt')
    .description('move TOTP secrets and queued mail from AUTH_ENCRYPTION_KEY_PREVIOUS to AUTH_ENCRYPTION_KEY')
    .action(async (_options, command: Command) => {
      const tally = await onCore((app, by) => app.reencryption.run(by))
      const verdict = tally.unreadable
        ? 'Neither key opens some values: keep every old key until you find theirs.'
        : 'Everything is under AUTH_ENCRYPTION_KEY, so no previous key is needed.'
      print(command, tally, `${table([tally])}\n\n${verdict}`)
      if (tally.unreadable) process.exitCode = 1
    })

  program
    .command('secrets')
    .description('print a fresh set of secrets, as lines for an environment file')
    .action(async (_options, command: Command) => {
      const { generateSecrets } = await import('../plugins/platform/secrets.ts')
      const secrets = generateSecrets()
      const lines = Object.entries(secrets).map(([name, value]) => `${name}=${value}`)
      print(command, secrets, lines.join('\n'))
    })
}
