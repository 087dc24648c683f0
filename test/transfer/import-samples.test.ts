import { join } from 'node:path'
import t from 'tap'
import { claimsOf, startApp } from '../support/app.ts'
import { importFile, rowsOf } from './imports.ts'

const samples = join(process.env.SAMPLES_DIR ?? '', 'keycloak')
const skip = !process.env.SAMPLES_DIR && 'SAMPLES_DIR is not set'

t.test('the users of a real Keycloak keep their password and id', { skip }, async (t) => {
  const k = await startApp(t)
  const file = join(samples, 'argon2id-realm.json')
  t.has(await importFile(k, 'keycloak', file), { imported: 2, rejected: 0, skipped: 5 })
  for (const { id, email } of (await rowsOf('keycloak', file)).filter(({ kind }) => kind === 'user')) {
    t.match(id, /^[\da-f-]{36}$/)
    t.equal(claimsOf((await k.signIn({ email, password: 'iceberg' })).accessToken).sub, id)
    const { passwordHash, hashKind } = await k.app.accounts.findById(k.app.db.pool, id)
    t.match(passwordHash, /^\$argon2id\$v=19\$m=19456,t=2,p=1\$/)
    t.equal(hashKind, null)
  }
  const { report } = await importFile(k, 'keycloak', join(samples, 'flat-credentials-no-emails-realm.json'))
  t.same(report, ['1 no_email', '2 no_email', '3 no_email'])
})

t.test('of the users of Devise and Laravel, only the plain ones sign in', { skip }, async (t) => {
  const k = await startApp(t)
  for (const source of ['devise', 'laravel']) {
    await importFile(k, 'csv', join(samples, '../import', `${source}.csv`))
    for (const name of ['plain', 'locked', 'otp']) {
      const email = `${name}@${source}.example`
      const status = (await k.login({ email, password: 'copper lantern by the ferry' })).statusCode
      t.equal(status, name === 'plain' ? 200 : 401, email)
    }
  }
})
