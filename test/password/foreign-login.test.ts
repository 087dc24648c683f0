import { sql } from 'drizzle-orm'
import t from 'tap'
import { readForeignHash } from '../../plugins/password/foreign-hashes.ts'
import { newEmail, startApp } from '../support/app.ts'
import { eventually } from '../support/process.ts'
import { needsPostgres } from '../support/programs.ts'
import { LONG, VECTORS } from './foreign-vectors.ts'

const kindOf = (stored) => /^imported:([^$]+)/.exec(stored)?.[1] ?? 'own'
const addresses = Array.from({ length: 4000 }, (_, n) => `nobody${n}@example.com`)
const picks = async ({ app }) => (await Promise.all(addresses.map(app.decoyHashes.for))).map(kindOf)
const share = (kinds, kind) => kinds.filter((other) => other === kind).length / kinds.length

/** Stores what an import would. With no vector, the hash is Keyturn's own. */
async function plant({ app }, vector, count = 1) {
  const hash = vector ? readForeignHash(vector[0]) : { passwordHash: app.passwordHasher.decoy }
  const emails = Array.from({ length: count }, newEmail)
  await app.db.transaction(async (tx) => {
    for (const email of emails) {
      const subjectId = await app.enrolment.createUser(tx, { email, emailVerified: false, passwordHash: null })
      const { passwordHash, hashKind = null } = hash as { passwordHash: string; hashKind?: string }
      await tx.execute(
        sql`update keyturn.accounts set password_hash = ${passwordHash}, hash_kind = ${hashKind} where email = ${email}`,
      )
      await app.audit.record(tx, { kind: 'user_imported', subjectId })
    }
  })
  return { email: emails[0], password: vector?.[1], stored: () => app.accounts.findByName(app.db.pool, emails[0]) }
}

t.test('an imported password signs in, and only then is its hash replaced', async (t) => {
  const k = await startApp(t)
  for (const vector of [VECTORS.sha512, VECTORS.bcryptPhp, VECTORS.argon2id, VECTORS.scrypt]) {
    const user = await plant(k, vector)
    t.equal((await k.login({ ...user, password: 'wrong' })).statusCode, 401)
    t.equal((await user.stored()).hashKind, vector[2])
    await k.signIn(user)
    t.match(await user.stored(), { passwordHash: /^\$argon2id\$v=19\$m=19456,/, hashKind: null, credentialVersion: 1 })
    await k.signIn(user)
  }
})

t.test('a near miss that the old hash lets in never becomes the password', async (t) => {
  const k = await startApp(t)
  for (const near of [`${LONG} and a typo`, `${'x'.repeat(71)}\u00e8`]) {
    const user = await plant(k, VECTORS.bcryptLong)
    await k.signIn({ ...user, password: near })
    t.equal((await k.login(user)).statusCode, 200)
  }
})

t.test('from the first login on, an unknown address gets one verify of a stored kind, with no count', async (t) => {
  const k = await startApp(t)
  await plant(k, VECTORS.bcrypt)
  const verifies = t.capture(k.app.passwordHasher, 'verify', k.app.passwordHasher.verify)
  const counts = t.capture(k.app.hashKinds, 'count', k.app.hashKinds.count)
  for (let i = 0; i < 5; i++) t.equal((await k.login({ email: newEmail() })).statusCode, 401)
  t.same(
    verifies().map(({ args }) => kindOf(args[0])),
    Array(5).fill('bcrypt:c=5'),
  )
  t.equal(counts().length, 1)
  t.notOk(k.logs.some((line) => /unreadable/.test(line.msg)))
})

t.test('decoy hashes follow the stored proportions, and few addresses move when those drift', async (t) => {
  const k = await startApp(t)
  await plant(k, undefined, 10)
  t.equal(share(await picks(k), 'own'), 1)
  await plant(k, VECTORS.bcrypt, 30)
  await plant(k, VECTORS.sha1, 60)
  await k.app.decoyHashes.refresh()
  const before = await picks(k)
  for (const [kind, expected] of Object.entries({ own: 0.1, [VECTORS.bcrypt[2]]: 0.3, [VECTORS.sha1[2]]: 0.6 }))
    t.ok(Math.abs(share(before, kind) - expected) < 0.03, kind)

  await plant(k, undefined, 5)
  await k.app.decoyHashes.refresh()
  const moved = (await picks(k)).filter((kind, n) => kind !== before[n])
  t.ok(moved.length < 0.07 * addresses.length)
  t.equal(share(moved, 'own'), 1, 'only towards the kind that grew')

  await k.query('update keyturn.accounts set hash_kind = null')
  await k.app.decoyHashes.refresh()
  t.equal(share(await picks(k), 'own'), 1, 'once no imported hash remains')
})

t.test('a replica notices an import by itself and picks alike', needsPostgres, async (t) => {
  const k = await startApp(t)
  const replica = await startApp(t, { beside: k, core: { background: true } })
  t.equal(share(await picks(replica), 'own'), 1)
  await plant(k, VECTORS.bcrypt)
  await plant(k, VECTORS.sha1)
  const expected = String(await picks(k))
  await eventually(async () => String(await picks(replica)) === expected)
  const stranger = await startApp(t, { beside: k, authTokenPepper: 'another pepper, which gives other picks' })
  t.not(String(await picks(stranger)), expected)
})
