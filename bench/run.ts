// Progress goes to standard error and the Markdown report to standard output. docs/internals/performance.md has the method.
import { execFileSync, spawnSync } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { availableParallelism, cpus, tmpdir } from 'node:os'
import { join } from 'node:path'
import postgres from 'postgres'
import { startCluster } from '../test/support/postgres.ts'
import { createBench } from './bench.ts'
import { type Comparison, chart } from './chart.ts'
import { parseOptions } from './options.ts'
import { peerVersion, preparePeer } from './peer/prepare.ts'
import { againstPeer, tableHead, tableRows } from './report.ts'
import { runRounds } from './rounds.ts'

const options = parseOptions()

async function conditions(clusterUrl: string) {
  const sql = postgres(clusterUrl)
  const [server] = await sql`select split_part(current_setting('server_version'), ' ', 1) as version`
  await sql.end()
  return [
    `${availableParallelism()} cores of ${cpus()[0]?.model}; Node ${process.versions.node},`,
    `PostgreSQL ${server?.version}, Better Auth ${peerVersion('better-auth')}, oidc-provider ${peerVersion('oidc-provider')}; ${options.users} users.`,
    `Median (lowest–highest) of ${options.rounds} × ${options.seconds} s, after a ${options.warmup} s warm-up.`,
  ].join(' ')
}

if (spawnSync('wrk', ['--version']).error) throw new Error('The benchmark needs wrk (on Debian: apt install wrk).')
if (options.build) execFileSync('npm', ['run', '--silent', 'build'], { stdio: ['ignore', 2, 2] })
preparePeer()

const cluster = await startCluster({ durable: true, settings: ['shared_buffers = 1GB', 'max_wal_size = 4GB'] })
const directory = mkdtempSync(join(tmpdir(), 'keyturn-bench-'))
const bench = createBench({ clusterUrl: cluster.url, directory, users: options.users })

async function shutDown() {
  await bench.stopServers()
  await cluster.stop()
}

for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => shutDown().finally(() => process.exit(1)))

try {
  const table = [...tableHead]
  const comparisons: Comparison[] = []
  for (const [name, scenario] of options.chosen) {
    console.error(name)
    const results = await runRounds(await scenario.entrants(bench), { ...options, ...scenario.schedule })
    table.push(...tableRows(scenario, results))
    console.error(tableRows(scenario, results).join('\n'))
    comparisons.push(...againstPeer(scenario, results))
    await bench.stopServers()
  }
  console.log(`\n${await conditions(cluster.url)}\n\n${table.join('\n')}`)
  if (options.chart) writeFileSync(options.chart, chart(comparisons))
  rmSync(directory, { recursive: true })
} catch (error) {
  console.error(error, `\nThe run failed. The servers' logs are in ${directory}`)
  process.exitCode = 1
} finally {
  await shutDown()
}
