import pLimit from 'p-limit'
import { startCluster } from '../test/support/postgres.ts'
import { type Cluster, newSecret } from './system/cluster.ts'
import { Breach, type Phase } from './users/ledger.ts'
import type { Load } from './users/load.ts'
import { createPerson } from './users/person.ts'
import { now, sleep, statusOf, until } from './wait.ts'

const RECOVERY_MS = 2000
/** The log lines of this many requests are more than a pipe and its reader hold. */
const PIPE_FILLERS = 3000

type Replica = Cluster['replicas'][number]

export function createFaults(cluster: Cluster, load: Load) {
  const { ledger, replicas, nginx, database, mailbox, settings } = cluster
  const failures = (phase: Phase): number => [...phase.failures.values()].reduce((sum, count) => sum + count, 0)

  /** `cause` resolves to the time when the database was back. */
  async function outage(name: string, cause: () => Promise<number>): Promise<void> {
    const phase = ledger.enter(name, [503])
    const before = failures(phase)
    const began = now()
    const back = await cause()
    await Promise.all([
      ...replicas.map((replica) => until('readiness', async () => (await replica.readiness()) === 200)),
      until('every resident to be served', () => load.everyoneServedSince(back)),
    ])
    const served = now()
    await sleep(Math.max(0, back + RECOVERY_MS - now()))
    const recovery = Math.round(Math.max(served, ledger.lastFailure()) - back)
    phase.recoveries.push(recovery)
    if (recovery > RECOVERY_MS) ledger.breach('recovery', `Service was back ${recovery} ms after the database`)
    // Requests wait out a shorter outage, and then succeed.
    const outlastsTimeout = back - began > (cluster.databaseTimeout + 1) * 1000
    if (outlastsTimeout && failures(phase) === before) ledger.breach('drill', 'No request got a 503')
  }

  async function replace(replica: Replica, options?: { piped: boolean }): Promise<void> {
    const leave = until('/readyz to answer 503', async () => (await replica.readiness()) === 503, 10)
    await Promise.all([replica.stop('SIGTERM'), leave.then(() => nginx.takeOut(replica.port))])
    await replica.start(options)
    nginx.putBack(replica.port)
  }

  async function replaceAll(): Promise<void> {
    for (const replica of replicas) await replace(replica)
  }

  return {
    /** The database's answers are held back first, so that the replica dies with commits that nobody has heard of. */
    async kill(count: number): Promise<void> {
      for (let n = 0; n < count; n++) {
        ledger.enter('SIGKILL of a replica', [502])
        const replica = replicas[n % replicas.length] as Replica
        replica.relay.freeze('answers')
        await sleep(600)
        await replica.stop('SIGKILL')
        replica.relay.thaw()
        await replica.start()
        await sleep(500)
      }
    },

    async roll(): Promise<void> {
      ledger.enter('SIGTERM roll')
      await replaceAll()
    },

    crash: (seconds: number) =>
      outage('PostgreSQL crash', async () => {
        await database.crash()
        await sleep(seconds * 1000)
        // pg_ctl looks only ten times a second, which would flatter the figure.
        const answering = until('PostgreSQL', () => cluster.query('select 1').catch(() => {})).then(now)
        return (await Promise.all([answering, database.restart()]))[0]
      }),

    freeze: (count: number) =>
      outage(`Frozen connections, ${count} of ${replicas.length} replicas`, async () => {
        for (const { relay } of replicas.slice(0, count)) relay.freeze('queries', 'answers')
        await sleep((cluster.databaseTimeout + 2) * 1000)
        for (const { relay } of replicas) relay.thaw()
        return now()
      }),

    /** Nothing closes the connections to the standby when the address leads back: the replicas must leave by themselves. */
    async readOnly(): Promise<void> {
      ledger.enter('No fault')
      const standby = await startCluster({ standbyOf: database.url })
      await outage('Read-only standby', async () => {
        for (const { relay } of replicas) {
          relay.leadTo(standby.port)
          relay.cut()
        }
        await sleep((cluster.databaseTimeout + 2) * 1000)
        const readiness = await Promise.all(replicas.map((replica) => replica.readiness()))
        if (readiness.includes(200)) ledger.breach('answer', '/readyz answered 200 on a read-only standby')
        for (const { relay } of replicas) relay.leadTo(database.port)
        return now()
      })
      await standby.stop()
    },

    async blockLog(): Promise<void> {
      ledger.enter('Blocked log')
      const replica = replicas[0] as Replica
      await replace(replica, { piped: true })
      const unread = replica.blockLog()
      await pLimit(4).map(Array.from({ length: PIPE_FILLERS }), async () => {
        if ((await statusOf(`${replica.url}/nothing`)) === 0)
          throw new Breach('answer', 'The blocked log froze a replica')
      })
      const blocked = now()
      await until('every resident to be served', () => load.everyoneServedSince(blocked))
      const health = await statusOf(`${replica.url}/healthz`)
      if (health !== 200) ledger.breach('answer', `/healthz got ${health || 'no answer'}`)
      await replace(replica)
      if ((await unread()).includes('"Stopping"')) ledger.breach('drill', 'The log was not blocked')
    },

    async stopMail(seconds: number): Promise<void> {
      ledger.enter('SMTP stopped')
      mailbox.stop()
      await sleep(seconds * 1000)
      await mailbox.start()
    },

    async slowMail(seconds: number): Promise<void> {
      ledger.enter('SMTP slowed')
      mailbox.slow(seconds * 1000)
      await sleep(seconds * 1000 + 1000)
      mailbox.slow(0)
    },

    async changeSecret(): Promise<void> {
      ledger.enter('Signing secret, three rolls')
      const witness = createPerson(cluster)
      await witness.signUp()
      const device = await witness.login()
      const oldToken = await device.client.accessToken()
      const [old, next] = [settings.AUTH_JWT_SECRET, newSecret()]
      for (const [AUTH_JWT_SECRET, AUTH_JWT_SECRET_PREVIOUS, expected] of [
        [old, next, 200],
        [next, old, 200],
        [next, '', 401],
      ]) {
        Object.assign(settings, { AUTH_JWT_SECRET, AUTH_JWT_SECRET_PREVIOUS })
        await replaceAll()
        const status = await device.check(oldToken)
        if (status !== expected) ledger.breach('answer', `A token of the old key got ${status}, not ${expected}`)
      }
      await witness.audit()
    },
  }
}
