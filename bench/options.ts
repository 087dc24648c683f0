import { Argument, Command, InvalidArgumentError } from 'commander'
import type { Schedule } from './rounds.ts'
import { scenarios } from './scenarios/index.ts'

const atLeast = (least: number) => (text: string) => {
  if (!/^\d+$/.test(text) || Number(text) < least) throw new InvalidArgumentError(`Give a whole number from ${least}.`)
  return Number(text)
}

export function parseOptions() {
  const command = new Command('npm run bench --')
    .addArgument(new Argument('[scenarios...]', 'all, unless some are named').choices(Object.keys(scenarios)))
    .option('--rounds <n>', 'measured rounds for each entrant', atLeast(1), 7)
    .option('--seconds <n>', 'length of a round', atLeast(1), 2)
    .option('--warmup <n>', 'seconds of unmeasured load for each entrant', atLeast(0), 4)
    .option('--users <n>', 'accounts, and sessions in use at once', atLeast(100), 4000)
    .option('--chart <file>', 'also draw the comparison with the peer, as SVG')
    .option('--no-build', 'measure dist/ as it is')
    .parse()
  return {
    ...command.opts<Schedule & { users: number; build: boolean; chart?: string }>(),
    chosen: Object.entries(scenarios)
      .filter(([name]) => command.args.length === 0 || command.args.includes(name))
      .flatMap(([name, parts]) => [parts].flat().map((scenario) => [name, scenario] as const)),
  }
}
