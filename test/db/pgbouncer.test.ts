import t from 'tap'
import { statuses } from '../races/pair.ts'
import { asAdmin } from '../support/admin.ts'
import { newStore, PASSWORD, startApp } from '../support/app.ts'
import { withTotp } from '../support/factors.ts'
import { needs, needsPostgres } from '../support/programs.ts'
import { startPgBouncer } from './pgbouncer.ts'

t.test(
  'the core flows work through PgBouncer in transaction mode, with no setting',
  { ...needs('pgbouncer'), ...needsPostgres },
  async (t) => {
    t.setTimeout(240_000)
    const databaseUrl = await startPgBouncer(t, (await newStore(t)).databaseUrl)
    const beside = { store: { databaseUrl }, mailbox: [] }
    const [a, b] = await Promise.all([1, 2].map(() => startApp(t, { beside, databaseTimeout: '20s' })))
    const atOnce = (count, call) => Promise.all(Array.from({ length: count }, (_, i) => call(i % 2 ? a : b)))

    const user = await a.signUp()
    const logins = await atOnce(20, (replica) => replica.login(user))
    t.same(statuses(logins), { 200: 20 })
    const [first, second, third] = logins.map((response) => response.json())
    t.same(statuses(await atOnce(20, (replica) => replica.session(first.accessToken))), { 200: 20 })
    t.same(statuses(await atOnce(20, (replica) => replica.refresh(first.refreshToken))), { 200: 1, 401: 19 })
    t.equal((await a.events('refresh_reuse_detected')).length, 1)
    await a.post('/auth/logout', second)
    t.equal((await b.session(second.accessToken)).statusCode, 401)

    await atOnce(30, (replica) => replica.login({ ...user, password: 'wrong' }))
    t.equal((await a.events('login_failed')).filter(({ reason }) => reason === 'wrong_password').length, 5)
    t.equal(
      (await b.post('/auth/reset-password', { token: await a.resetToken(user.email), password: PASSWORD })).statusCode,
      204,
    )
    t.equal((await a.refresh(third.refreshToken)).statusCode, 401)

    const guarded = await withTotp(b, user)
    t.equal((await guarded.answer(guarded.code())).statusCode, 200)
    t.match(await (await asAdmin(a)).get('/users'), { users: [{ id: user.id }] })
    await a.passTime(100 * 86_400)
    await b.app.housekeeping.cleanUp()
    t.same((await a.dump()).refresh_tokens, [])
    t.same(
      [...a.logs, ...b.logs].filter(({ level }) => level >= 50),
      [],
    )
  },
)

t.test(
  'through a pooler, Postgres ends a transaction that a frozen replica left open',
  { ...needs('pgbouncer'), ...needsPostgres },
  async (t) => {
    const store = await newStore(t)
    const direct = await startApp(t, { ...store, databaseTimeout: '60s' })
    const pooled = await startApp(t, { databaseUrl: await startPgBouncer(t, store.databaseUrl), databaseTimeout: '2s' })
    const limits = `select current_setting('statement_timeout') as statement,
      current_setting('idle_in_transaction_session_timeout') as idle`
    const inTransaction = await pooled.app.db.transaction((tx) => tx.execute(limits))
    t.same([...inTransaction], [{ statement: '2s', idle: '2s' }])
    t.same(await pooled.query(limits), [{ statement: '0', idle: '0' }], "the pooler's other clients are not affected")

    let waiter
    const frozen = pooled.app.db.transaction(async (tx) => {
      await tx.execute('select pg_advisory_xact_lock(1)')
      waiter = direct.query('select pg_advisory_xact_lock(1)')
      await waiter
    })
    await t.rejects(frozen, { code: 'unavailable' })
    await t.resolves(waiter)
  },
)
