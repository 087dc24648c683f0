import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Secret } from 'otpauth'
import t from 'tap'
import { createEnvelope } from '../../plugins/transfer/keyturn/envelope.ts'
import { openExport } from '../../plugins/transfer/keyturn/file.ts'
import { OPERATOR, PASSWORD, SECRETS, startApp, tempDir } from '../support/app.ts'
import { addPasskey, freezeClock, withTotp } from '../support/factors.ts'
import { keyturn, ROOT } from '../support/process.ts'
import { rfc6238 } from '../totp/rfc6238.ts'
import { PASSPHRASE } from './export-data.ts'
import { fileOf, importFile } from './imports.ts'

// Never make it again: it stands for the files that operators already have.
const FROZEN = join(ROOT, 'test/fixtures/export-v1-factors')
const OTHER_SECRETS = Object.fromEntries(Object.entries(SECRETS).map(([name, value]) => [name, `${value}, anew`]))
const load = (k, file, more = {}) => importFile(k, 'keyturn', file, { passphrase: PASSPHRASE, ...more })

async function exported(k) {
  let text = ''
  await k.app.accountExport.run(PASSPHRASE, async (line) => (text += line), OPERATOR)
  return text
}

async function answer(k, user, code) {
  const { challenge } = (await k.login(user)).json()
  return (await k.post('/auth/second-factor', { challenge, code })).statusCode
}

t.test('every factor moves from the embedded store to one with other secrets', async (t) => {
  const tick = freezeClock(t)
  const source = await startApp(t, { embedded: true })
  const owner = await withTotp(source)
  const token = (await owner.answer(owner.code())).json().accessToken
  const [good, suspended, revoked] = [
    await addPasskey(source, token),
    await addPasskey(source, token),
    await addPasskey(source, token),
  ]
  await source.app.db.transaction((tx) => source.app.passkeys.update(tx, suspended.id, { suspended: true }))
  await source.app.revocation.setBindingState({ provider: 'passkey', providerSubject: revoked.id }, 'revoked', OPERATOR)
  await owner.answer(owner.recoveryCodes[0])
  await owner.answer(owner.wrong())
  const pending = await source.signUp()
  await source.post('/account/totp', { password: PASSWORD }, { token: (await source.signIn(pending)).accessToken })
  const list = fileOf(t, 'gone@example.com\n')
  await importFile(source, 'csv', list)
  const gone = await source.app.accounts.findByName(source.app.db.pool, 'gone@example.com')
  await source.app.userAdmin.delete(gone.subjectId, OPERATOR)

  const text = await exported(source)
  const file = fileOf(t, text)
  const parts = text
    .trim()
    .split('\n')
    .flatMap((line) => Object.values(JSON.parse(line)))
  const visible = Buffer.concat([Buffer.from(text), ...parts.map((part) => Buffer.from(String(part), 'base64'))])
  const secret = Buffer.from(Secret.fromBase32(owner.secret).bytes)
  for (const form of [secret, owner.secret, secret.toString('base64'), secret.toString('hex')])
    t.notOk(visible.includes(form))

  const target = await startApp(t, OTHER_SECRETS)
  const empty = await target.dump()
  await load(target, file, { dryRun: true })
  t.strictSame(await target.dump(), empty)
  t.has(await load(target, file), { imported: 3, rejected: 0 })
  t.match(await target.query('select failures from keyturn.totp'), [{ failures: 1 }])
  t.equal((await target.login(pending)).statusCode, 200, 'an unconfirmed enrolment stays behind')
  t.equal((await target.login(owner)).statusCode, 403)
  t.equal(await answer(target, owner, owner.code()), 401, 'a spent code stays spent')
  tick()
  t.equal(await answer(target, owner, owner.code()), 200)
  t.equal(await answer(target, owner, owner.recoveryCodes[0]), 401)
  t.equal(await answer(target, owner, owner.recoveryCodes[1]), 200)
  for (const passkey of [good, suspended, revoked]) {
    const credential = passkey.authenticator.get((await target.post('/auth/passkey/options')).json())
    t.equal((await target.post('/auth/passkey', { credential })).statusCode === 200, passkey === good)
  }
  const used = await target.dump()
  t.has(await load(target, file), { imported: 0, rejected: 0 })
  t.strictSame(await target.dump(), used)
  t.has(await importFile(target, 'csv', list), { imported: 0 }, 'a deleted person without an id is still known')
})

t.test('a frozen file with factors opens, and what does not fit is reported', async (t) => {
  const k = await startApp(t, { ...OTHER_SECRETS, publicUrl: 'https://auth.example.com' })
  await k.signUp()
  const key = await k.app.importKey.read(k.app.db.pool)
  const owner = JSON.parse(readFileSync(`${FROZEN}.json`, 'utf8'))
  t.match((await load(k, `${FROZEN}.ndjson`)).report, [/passkey_domain/])
  t.same(await k.app.importKey.read(k.app.db.pool), key, 'a database with users keeps its key')
  t.equal(await answer(k, owner, owner.recoveryCode), 200)
  // The file's last step is that of the day it was made, which this machine's clock need not have reached.
  await k.query('update keyturn.totp set last_step = 0')
  t.equal(await answer(k, owner, rfc6238(Secret.fromBase32(owner.secret).bytes)), 200)

  const records = []
  for await (const block of openExport(`${FROZEN}.ndjson`, PASSPHRASE)) records.push(...block)
  const record = records.find(({ account }) => account?.email === owner.email)
  const twin = (id, more) => ({ ...record, id, account: { ...record.account, email: `${id}@example.com`, ...more } })
  const { header, block, end } = await createEnvelope(PASSPHRASE)
  const text = header({}) + block([twin('rival'), twin('newer', { factors: [{ kind: 'unheard of' }] })]) + end({})
  t.same((await load(k, fileOf(t, text))).report, ['1 passkey_taken', '2 second_factor'])
})

t.test('a TOTP secret that cannot be decrypted stops the export', async (t) => {
  const before = await startApp(t)
  const { id } = await withTotp(before)
  await before.app.close()
  const stopped = await keyturn(['export'], {
    ...before.store,
    ...OTHER_SECRETS,
    mailDir: tempDir(t),
    exportPassphrase: PASSPHRASE,
  })
  t.match(stopped, { status: 1, stderr: new RegExp(`TOTP secret of ${id} cannot be decrypted`) })
})
