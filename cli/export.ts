import { open, rm } from 'node:fs/promises'
import type { Command } from 'commander'
import type { ExportCounts } from '../plugins/transfer/exporter.ts'
import { onCore } from './action.ts'
import { print } from './output.ts'
import { exportPassphrase } from './passphrase.ts'

const MIN_PASSPHRASE = 12

function exportTo(passphrase: string, write: (line: string) => Promise<void>): Promise<ExportCounts> {
  return onCore((app, by) => app.accountExport.run(passphrase, write, by), { existing: true })
}

async function toFile(passphrase: string, file: string): Promise<ExportCounts> {
  // Never overwrite a file: it would keep its old permissions, and it may be the only good export.
  const handle = await open(file, 'wx', 0o600).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'EEXIST' ? new Error(`${file} exists. Remove it, or name another file.`) : error
  })
  try {
    const counts = await exportTo(passphrase, (line) => handle.appendFile(line))
    await handle.sync()
    return counts
  } catch (error) {
    await rm(file, { force: true })
    throw error
  } finally {
    await handle.close()
  }
}

function toStandardOutput(passphrase: string): Promise<ExportCounts> {
  // A closed pipe is reported to the write callback. Without a listener, the error event would also end the process
  // while the database is open.
  process.stdout.on('error', () => {})
  return exportTo(
    passphrase,
    (line) =>
      new Promise((resolve, reject) => process.stdout.write(line, (error) => (error ? reject(error) : resolve()))),
  )
}

const summary = ({ users, serviceAccounts, deleted }: ExportCounts): string =>
  `Exported users: ${users}; service accounts: ${serviceAccounts}; deleted ids: ${deleted}.`

export function addExportCommand(program: Command): void {
  program
    .command('export')
    .description('write every account, encrypted under EXPORT_PASSPHRASE or EXPORT_PASSPHRASE_FILE')
    .argument('[file]', 'a new file, made with mode 0600; - is standard output', '-')
    .action(async (file: string, _options, command: Command) => {
      const passphrase = exportPassphrase(process.env)
      if (!passphrase || [...passphrase].length < MIN_PASSPHRASE)
        throw new Error(`Set EXPORT_PASSPHRASE or EXPORT_PASSPHRASE_FILE, to ${MIN_PASSPHRASE} or more characters.`)
      if (file !== '-') {
        const counts = await toFile(passphrase, file)
        return print(command, { file, ...counts }, summary(counts))
      }
      if (command.optsWithGlobals().json)
        throw new Error('With --json, name a file: the summary takes standard output.')
      if (process.stdout.isTTY) throw new Error('Name a file, or redirect standard output.')
      console.error(summary(await toStandardOutput(passphrase)))
    })
}
