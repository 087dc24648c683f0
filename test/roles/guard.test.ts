import Fastify from 'fastify'
import t from 'tap'
import keyturn from '../../index.ts'
import { newStore, ORIGIN, onEnd, SECRETS, startApp, tempDir } from '../support/app.ts'
import { give } from '../support/people.ts'
import { needsPostgres } from '../support/programs.ts'

t.test('the guard demands a role as it is now, whatever the token says', needsPostgres, async (t) => {
  const store = await newStore(t)
  const k = await startApp(t, store)
  const host = Fastify()
  onEnd(t, () => host.close())
  await host.register(keyturn, { ...SECRETS, ...store, publicUrl: ORIGIN, mailDir: tempDir(t) })
  host.get('/', { onRequest: host.keyturn.guard({ role: 'editor' }) }, (request) => host.keyturn.principal(request))
  t.throws(() => host.keyturn.guard({ role: '' }), /role/)

  const user = await k.signUp()
  const visit = ({ accessToken }) => host.inject({ url: '/', headers: { authorization: `Bearer ${accessToken}` } })
  const before = await k.signIn(user)
  t.match((await visit(before)).json(), { status: 403, code: 'missing_role' })
  await give(k, user.id, { groups: { staff: ['editor'] } })
  t.hasStrict((await visit(before)).json(), { roles: ['editor'], groups: ['staff'] })

  const holding = await k.signIn(user)
  await give(k, user.id, { roles: ['editors'] })
  t.equal((await visit(holding)).statusCode, 403)

  await give(k, user.id, { roles: ['editor', ...Array.from({ length: 40 }, (_, n) => String(n).padEnd(200, 'x'))] })
  t.equal((await visit(await k.signIn(user))).statusCode, 200, 'also when the roles do not fit in the token')
})
