// Progress goes to standard error and the Markdown report to standard output. docs/internals/drill.md has the method.
import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Command } from 'commander'
import { FULL, SHORT } from './plan.ts'
import { report } from './report.ts'
import { createLedger } from './users/ledger.ts'
import { now } from './wait.ts'

const options = new Command('npm run drill --')
  .option('--short', 'cause each fault once')
  .option('--no-build', 'use dist/ as it is')
  .parse()
  .opts<{ short?: true; build: boolean }>()

if (options.build) execFileSync('npm', ['run', '--silent', 'build'], { stdio: ['ignore', 2, 2] })
// These load the client from dist/.
const { drillEmbedded } = await import('./embedded.ts')
const { drillReplicas } = await import('./replicated.ts')

const plan = options.short ? SHORT : FULL
const began = now()
const folder = mkdtempSync(join(tmpdir(), 'keyturn-drill-'))
const [replicated, embedded] = [createLedger('Three replicas'), createLedger('Embedded')]

/** Whatever the drill has started is stopped by an exit handler of its own. */
function end(interruption?: string): never {
  if (interruption) replicated.breach('drill', interruption)
  const breaches = replicated.breaches.length + embedded.breaches.length
  const verdict = breaches > 0 ? `FAILED with ${breaches} breaches (logs: ${folder})` : 'Passed'
  console.log(`${report([replicated, embedded])}\n\n${verdict} in ${Math.round((now() - began) / 1000)} s.`)
  if (breaches === 0) rmSync(folder, { recursive: true, force: true })
  process.exit(breaches > 0 ? 1 : 0)
}

for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => end(`Stopped by ${signal}`))
setTimeout(() => end(`Not finished after ${plan.limitSeconds} s`), plan.limitSeconds * 1000)

const checkEmbedded = await drillEmbedded(folder, embedded, plan.embeddedKills).catch(embedded.blame)
if (checkEmbedded) {
  await drillReplicas(folder, replicated, plan).catch(replicated.blame)
  await checkEmbedded().catch(embedded.blame)
}
end()
