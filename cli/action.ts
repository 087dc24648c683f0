import { type Command, InvalidArgumentError } from 'commander'
import type { RunOptions, Work } from './core.ts'

/** Runs `work` with the core plugins. They are imported only now, so that `--help` answers at once. */
export async function onCore<Result>(work: Work<Result>, options?: RunOptions): Promise<Result> {
  return (await import('./core.ts')).run(work, options)
}

function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.')
  return Number(text)
}

export function paged(command: Command): Command {
  return command
    .option('--limit <n>', 'rows on a page, up to 1000 (default: 50)', wholeNumber)
    .option('--after <cursor>', 'go on from an earlier page')
}

/** Adds `--if-version`. The shorter `--version` is taken: it prints the version of the program. */
export function versioned(command: Command): Command {
  return command.option('--if-version <n>', 'fail if it has changed since this version', wholeNumber)
}
