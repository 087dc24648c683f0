import fc from 'fast-check'
import t from 'tap'
import { argon2Hash, pbkdf2Hash, readForeignHash } from '../../plugins/password/foreign-hashes.ts'
import { foreignDecoy, verifyForeign } from '../../plugins/password/foreign-verify.ts'
import { createHashThreads } from '../../plugins/password/hash-threads.ts'
import { VECTORS } from './foreign-vectors.ts'

const { onThread } = createHashThreads(2)
const base64 = (length) => Buffer.alloc(length, 7).toString('base64')
const salted = { salt: base64(16), key: base64(64) }
const argon2 = { type: 'id', version: '1.3', memory: 7168, iterations: 5, parallelism: 1, ...salted }
const read = (text) => readForeignHash(text) as { passwordHash: string; hashKind: string }

t.test('each kind admits its password, and neither another nor any against its decoy', async (t) => {
  for (const [name, [text, password, kind]] of Object.entries(VECTORS)) {
    const { passwordHash, hashKind } = read(text)
    t.equal(hashKind, kind, name)
    t.ok(await verifyForeign(onThread, passwordHash, password))
    t.notOk(await verifyForeign(onThread, passwordHash, `!${password}`))
    t.notOk(await verifyForeign(onThread, foreignDecoy(kind), password))
  }
})

t.test('a password is normalised only as its source did', async (t) => {
  for (const [text, password] of [VECTORS.argon2id, VECTORS.sha256, VECTORS.bcryptPhp])
    t.notOk(await verifyForeign(onThread, read(text).passwordHash, password.normalize('NFC')))
  t.ok(await verifyForeign(onThread, read(VECTORS.scrypt[0]).passwordHash, 'pass five'))
})

t.test('real costs pass; absurd ones and short keys do not', async (t) => {
  for (const [digest, iterations] of [
    ['sha1', 1_300_000],
    ['sha256', 1_200_000],
    ['sha512', 210_000],
  ] as const)
    t.match(pbkdf2Hash({ digest, iterations, ...salted }), { hashKind: String })
  t.match(argon2Hash({ ...argon2, memory: 262_144, iterations: 3 }), { hashKind: String })
  for (const [reading, problem] of [
    [pbkdf2Hash({ digest: 'sha256', iterations: 2 ** 31, ...salted }), /too costly/],
    [pbkdf2Hash({ digest: 'sha1', iterations: 1_300_000, ...salted, key: base64(512) }), /too costly/],
    [pbkdf2Hash({ digest: 'sha256', iterations: 1, ...salted, key: '' }), /too short/],
    [pbkdf2Hash({ digest: 'sha256', iterations: 1, ...salted, key: base64(15) }), /too short/],
    [pbkdf2Hash({ digest: 'sha256', iterations: Number.NaN, ...salted }), /iterations/],
    [pbkdf2Hash({ digest: 'md5', iterations: 1, ...salted }), /digest/],
    [argon2Hash({ ...argon2, memory: 2 ** 22, iterations: 1 }), /too costly/],
    [argon2Hash({ ...argon2, iterations: 1000 }), /too costly/],
    [argon2Hash({ ...argon2, salt: 'a$b' }), /not base64/],
    [readForeignHash(VECTORS.firebase[0].replace('n=14', 'n=24')), /too costly/],
    [readForeignHash(VECTORS.firebase[0].replace(/,sk=[^$]*/, '')), /signer key/],
    [readForeignHash(VECTORS.bcrypt[0].replace('$05$', '$31$')), /too costly/],
    [readForeignHash(VECTORS.bcrypt[0].replace('$2a$', '$2x$')), /malformed/],
  ])
    t.match(reading, { problem })
})

t.test('a damaged hash gives a problem, or a hash that can be checked and admits no stranger', async (t) => {
  const cheap = [VECTORS.sha1, VECTORS.sha256, VECTORS.sha512, VECTORS.bcryptPhp, VECTORS.argon2d, VECTORS.argon2i]
  const insert = fc.oneof(fc.constantFrom('', '$', '=', ',', '.', '0', '9', 'A', '\n'), fc.string({ maxLength: 3 }))
  const damaged = fc.tuple(fc.constantFrom(...cheap), fc.nat(130), fc.nat(12), insert)
  let accepted = 0
  await fc.assert(
    fc.asyncProperty(damaged, async ([[text], at, cut, added]) => {
      const reading = readForeignHash(text.slice(0, at) + added + text.slice(at + cut))
      if ('problem' in reading) return !reading.problem.includes(text.slice(-12))
      accepted++
      return !(await verifyForeign(onThread, reading.passwordHash, 'a stranger'))
    }),
    { seed: 5, numRuns: 1000 },
  )
  t.ok(accepted > 100)
})

t.test('any parts give a problem, or a kind that does not depend on the salt', async (t) => {
  const bytes = fc.uint8Array({ maxLength: 80, size: 'max' }).map((value) => Buffer.from(value).toString('base64'))
  const number = fc.oneof(fc.integer({ min: -1, max: 40 }), fc.double())
  const parts = fc.record({ salt: fc.oneof(bytes, fc.string()), key: bytes, iterations: number, memory: number })
  await fc.assert(
    fc.asyncProperty(parts, fc.boolean(), async (given, isArgon2) => {
      const make = (all) => (isArgon2 ? argon2Hash({ ...argon2, ...all }) : pbkdf2Hash({ digest: 'sha1', ...all }))
      const reading = make(given)
      if ('problem' in reading) return
      t.hasStrict(make({ ...given, salt: base64(9) }), { hashKind: reading.hashKind })
      return !(await verifyForeign(onThread, reading.passwordHash, 'a stranger'))
    }),
    { seed: 5, numRuns: 1000 },
  )
})
