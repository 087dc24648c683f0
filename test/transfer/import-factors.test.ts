import t from 'tap'
import { claimsOf, OPERATOR, PASSWORD, startApp } from '../support/app.ts'
import { rfc6238 } from '../totp/rfc6238.ts'
import { credential, fileOf, importFile, person } from './imports.ts'

const KEY = '12345678901234567890'
const otp = (data = {}, value = KEY) => ({
  type: 'otp',
  secretData: JSON.stringify({ value }),
  credentialData: JSON.stringify({ subType: 'totp', digits: 6, period: 30, algorithm: 'HmacSHA1', ...data }),
})
const user = (id, ...factors) => person(id, { credentials: [credential(PASSWORD), ...factors] })
const k = await startApp(t)
const load = (t, users) => importFile(k, 'keycloak', fileOf(t, { realm: 'shop', users }))

t.test('an imported person needs the password and a code', async (t) => {
  const long = { algorithm: 'HmacSHA256', digits: 8, period: 60 }
  const cases = [
    ['usual', otp()],
    ['long', otp(long), ['sha256', 8, 60]],
    ['encoded', otp({ secretEncoding: 'BASE32' }, 'GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ')],
    ['flat', { type: 'totp', hashedSaltedValue: KEY, ...long, algorithm: 'HmacSHA512' }, ['sha512', 8, 60]],
    ['oldest', { type: 'totp', hashedSaltedValue: KEY, period: 0 }],
  ]
  t.match(
    await load(
      t,
      cases.map(([id, factor]) => user(id, factor)),
    ),
    { imported: 5, rejected: 0 },
  )
  for (const [id, , shape = []] of cases) {
    const first = await k.login(person(id))
    t.equal(first.statusCode, 403, id)
    const answer = { challenge: first.json().challenge, code: rfc6238(KEY, ...shape) }
    const { accessToken } = (await k.post('/auth/second-factor', answer)).json()
    t.equal(claimsOf(accessToken).sub, id)
  }
  t.notMatch(JSON.stringify(await k.dump()), Buffer.from(KEY).toString('hex'))
})

t.test('whoever would lose their only factor is held back, until the source is fixed', async (t) => {
  const stuck = [
    ...[{ subType: 'hotp' }, { digits: 4 }, { digits: 9 }, { period: 0 }, { period: 1e9 }].map((data) => otp(data)),
    ...[{ algorithm: 'HmacMD5' }, { secretEncoding: 'BASE32' }, { secretEncoding: 'HEX' }].map((data) => otp(data)),
    otp({}, 'short'),
    { type: 'hotp', hashedSaltedValue: KEY },
    { type: 'webauthn' },
  ]
  const { imported, report } = await load(
    t,
    stuck.map((factor, n) => user(`stuck${n}`, factor)),
  )
  t.equal(imported, 0)
  t.same(
    report,
    stuck.map((_, n) => `${n + 1} second_factor`),
  )

  const fixed = [user('stuck0', { type: 'webauthn' }, otp(), otp({ digits: 8 }), { type: 'recovery-authn-codes' })]
  t.match(await load(t, fixed), { imported: 1, report: ['1 factor_dropped'] })
  await k.app.db.transaction((tx) => k.app.totp.remove(tx, 'stuck0'))
  t.match(await load(t, fixed), { imported: 0, unchanged: 1 })
  t.equal((await k.login(person('stuck0'))).statusCode, 200, 'a factor that was removed here stays so')
})

t.test('if the factor cannot be stored, neither is the account', async (t) => {
  await k.query(`alter table keyturn.totp add check (subject_id <> 'half')`)
  await t.rejects(load(t, [user('half', otp())]))
  t.same(await k.query(`select id from keyturn.subjects where id = 'half'`), [])
})

t.test('a derived id outlives the pepper, and differs between installations', async (t) => {
  const file = fileOf(t, 'gone@example.com\n')
  const importedBy = async (app) => {
    await importFile(app, 'csv', file)
    return (await app.app.accounts.findByName(app.app.db.pool, 'gone@example.com')).subjectId
  }
  const before = await startApp(t)
  const id = await importedBy(before)
  t.not(await importedBy(k), id)
  await before.app.userAdmin.delete(id, OPERATOR)
  await before.app.close()
  const after = await startApp(t, { beside: before, authTokenPepper: 'another pepper, which only this test uses' })
  t.match(await importFile(after, 'csv', file), { imported: 0, unchanged: 1 })
})
