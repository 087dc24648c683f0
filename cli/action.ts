import { type Command, InvalidArgumentError } from 'commander'
import type { RunOptions, Work } from './core.ts'

/** Runs `work` on the flows, which load only now so that `--help` is instant. */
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

/** `--version` belongs to the program. */
export function versioned(command: Command): Command {
  return command.option('--if-version <n>', 'fail if it has changed since this version', wholeNumber)
}
