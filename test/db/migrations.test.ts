import { readdirSync } from 'node:fs'
import t from 'tap'
import { migrate } from '../../db/migrator.ts'
import { connectToServer } from '../../db/server.ts'
import { newStore, onEnd, startApp } from '../support/app.ts'
import { needsPostgres } from '../support/programs.ts'

const MIGRATIONS = readdirSync(new URL('../../db/migrations', import.meta.url)).filter((name) => name.endsWith('.sql'))
const five = (make) => Promise.all(Array.from({ length: 5 }, make))
t.setTimeout(180_000)

function connect(t, { databaseUrl }) {
  const { orm, close } = connectToServer({ url: databaseUrl, poolSize: 1, timeout: 0 })
  onEnd(t, close)
  return orm
}

t.test('of five simultaneous migrators, one does all the work', needsPostgres, async (t) => {
  for (let round = 0; round < 5; round++) {
    const store = await newStore(t)
    t.same((await five(() => migrate(connect(t, store)))).sort(), [0, 0, 0, 0, MIGRATIONS.length])
  }
})

t.test('five instances that start together on an empty database all come up', needsPostgres, async (t) => {
  const store = await newStore(t)
  const replicas = await five(() => startApp(t, store))
  const user = await replicas[0].signUp()
  for (const replica of replicas) t.equal((await replica.login(user)).statusCode, 200)
})

t.test('a migration that fails leaves nothing behind', needsPostgres, async (t) => {
  const orm = connect(t, await newStore(t))
  // The second migration creates this function, so it fails after the first has made every table.
  await orm.execute('create schema keyturn')
  await orm.execute(`create function keyturn.refuse_change() returns int language sql as 'select 1'`)
  await t.rejects(migrate(orm))
  t.equal((await orm.execute(`select from pg_tables where schemaname = 'keyturn'`)).length, 0)
  await orm.execute('drop function keyturn.refuse_change')
  t.equal(await migrate(orm), MIGRATIONS.length)
})

for (const embedded of [true, false]) {
  const name = `an older release refuses a newer database, on ${embedded ? 'PGlite' : 'PostgreSQL'}`
  t.test(name, embedded ? {} : needsPostgres, async (t) => {
    const newer = await startApp(t, { embedded })
    await newer.query('insert into keyturn.migrations select max(id) + 1 from keyturn.migrations')
    await newer.app.close()
    await t.rejects(startApp(t, { beside: newer }), { message: /migrated by a newer release/ })
  })
}
