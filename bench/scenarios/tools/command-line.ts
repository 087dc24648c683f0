import { execFileSync } from 'node:child_process'
import type { Entrant, Scenario } from '../scenario.ts'

function timed(name: string, run: () => unknown): Entrant {
  return {
    name,
    async measure() {
      const started = performance.now()
      run()
      return [performance.now() - started]
    },
  }
}

export const commandLine: Scenario[] = [
  {
    measures: [{ title: '`keyturn --help`, ms', better: 'lower' }],
    async entrants(bench) {
      const { command } = await bench.keyturn()
      return [
        timed('Keyturn', () => command('--help')),
        timed('Node doing nothing', () => execFileSync(process.execPath, ['--eval', ''], { env: {} })),
      ]
    },
  },
  {
    measures: [{ title: '`keyturn users show`, with a million users, ms', better: 'lower' }],
    async entrants(bench) {
      const [large, small] = [await bench.large(), await bench.keyturn()]
      const show = ['users', 'show', 'user1@example.com']
      return [
        timed('Large database', () => large.command(...show)),
        timed('Small database', () => small.command(...show)),
      ]
    },
  },
]
