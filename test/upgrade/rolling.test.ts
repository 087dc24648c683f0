import { setTimeout } from 'node:timers/promises'
import postgres from 'postgres'
import t from 'tap'
import { newStore, onEnd, SECRETS, startApp } from '../support/app.ts'
import { eventually, KEYTURN } from '../support/process.ts'
import { needsPostgres } from '../support/programs.ts'
import { installation, needsRelease, ok, RELEASED } from './release.ts'

t.setTimeout(240_000)

async function released(t) {
  const store = await newStore(t)
  const site = await installation(t, { ...SECRETS, ...store })
  const sql = postgres(store.databaseUrl)
  onEnd(t, () => sql.end({ timeout: 0 }))
  return { ...site, store, sql, old: await site.serve(RELEASED) }
}

t.test(
  'a replica of the last release serves through the migration',
  { ...needsPostgres, ...needsRelease },
  async (t) => {
    const { old, serve, store } = await released(t)
    const failures = []
    const rounds = [0, 0, 0, 0, 0]
    let running = true
    onEnd(t, () => {
      running = false
    })
    const sessions = await Promise.all([0, 1, 2].map(async () => old.signIn(await old.signUp())))
    const user = await old.signUp()
    let newest = user
    const loads = [
      ...sessions.map((_, at) => async () => {
        sessions[at] = ok(await old.post('/auth/refresh', { refreshToken: sessions[at].refreshToken })).json()
        ok(await old.get('/auth/session', sessions[at].accessToken))
      }),
      async () => {
        ok(await old.post('/auth/logout', { refreshToken: (await old.signIn(user)).refreshToken }))
        ok(await old.get('/readyz'))
      },
      async () => {
        newest = await old.signUp()
      },
    ].map(async (load, at) => {
      for (; running; rounds[at]++) {
        await load().catch((error) => failures.push(error.message))
        await setTimeout(10)
      }
    })
    function moreRounds() {
      const before = [...rounds]
      return eventually(() => rounds.every((count, at) => count > before[at] + 1))
    }

    await moreRounds()
    const next = await serve()
    await moreRounds()
    running = false
    await Promise.all(loads)
    t.same(failures, [])

    let { refreshToken } = sessions[0]
    for (const replica of [next, old, next, old]) {
      const tokens = ok(await replica.post('/auth/refresh', { refreshToken })).json()
      for (const other of [old, next]) t.equal((await other.get('/auth/session', tokens.accessToken)).statusCode, 200)
      refreshToken = tokens.refreshToken
    }
    const { app } = await startApp(t, store)
    t.match(
      (await app.userSearch.page({ search: `example ${newest.email}` })).users,
      [newest],
      'search sees its writes',
    )
  },
)

t.test(
  'the migration gives way to a transaction, in either order of locks',
  { ...needsPostgres, ...needsRelease },
  async (t) => {
    for (const [first, second] of [
      ['subjects', 'refresh_tokens'],
      ['refresh_tokens', 'subjects'],
    ]) {
      const { old, run, sql } = await released(t)
      const { accessToken } = await old.signIn(await old.signUp())
      let migrated: Promise<unknown> | undefined
      await sql.begin(async (tx) => {
        await tx`lock table keyturn.${tx(first)} in row exclusive mode`
        migrated = run(KEYTURN, 'migrate')
        await eventually(
          async () =>
            (
              await sql`
        select from pg_locks join pg_database on database = oid where not granted and datname = current_database()`
            ).length,
        )
        t.equal((await old.get('/auth/session', accessToken)).statusCode, 200, 'requests do not queue behind it')
        await tx`lock table keyturn.${tx(second)} in row exclusive mode`
      })
      await t.resolves(migrated)
      await old.stop()
    }
  },
)
