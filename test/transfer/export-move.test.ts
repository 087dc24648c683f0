import { readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { VECTORS } from '../password/foreign-vectors.ts'
import { services } from '../service-accounts/services.ts'
import { claimsOf, newStore, OPERATOR, SECRETS, startApp, tempDir } from '../support/app.ts'
import { keyturn, ROOT } from '../support/process.ts'
import { PASSPHRASE, populate } from './export-data.ts'

// Made once from `populate`. Never make it again: it stands for the files that operators already have.
const FROZEN = join(ROOT, 'test/fixtures/export-v1')
const OTHER_SECRETS = Object.fromEntries(Object.entries(SECRETS).map(([name, value]) => [name, `${value}, anew`]))

const contents = (k) =>
  k.query(`
    select s.id, s.type, s.status, a.email, a.email_verified, a.password_hash, a.hash_kind, v.name, v.scopes, v.generation,
      case when s.id <> 'usr_legacy_primary' then floor(extract(epoch from s.created_at))::text end as created,
      (select state from keyturn.bindings where subject_id = s.id and s.status <> 'deleted' order by version desc limit 1),
      (select string_agg(concat(id, encode(hash, 'hex'), floor(extract(epoch from expires_at))), ' ' order by id)
        from keyturn.service_secrets where subject_id = s.id) as secrets
    from keyturn.subjects s left join keyturn.accounts a on a.subject_id = s.id
    left join keyturn.service_accounts v on v.subject_id = s.id order by 1`)

async function newTarget(t) {
  const store = await newStore(t)
  const settings = { ...store, ...OTHER_SECRETS, mailDir: tempDir(t), exportPassphrase: PASSPHRASE }
  return {
    load: (args, extra = {}) => keyturn(['import', ...args, '--from', 'keyturn', '--json'], { ...settings, ...extra }),
    /** Closes the app again, since an embedded store has one owner at a time. */
    async look(work) {
      const k = await startApp(t, { ...store, ...OTHER_SECRETS })
      return work(k).finally(() => k.app.close())
    },
  }
}

async function everyoneArrived(t, k, { ids, service }) {
  const subjectOf = async (user) => claimsOf((await k.signIn(user)).accessToken).sub
  t.equal(await subjectOf({ email: 'native@example.com' }), ids.native)
  t.equal(await subjectOf({ email: 'foreign@example.com', password: VECTORS.bcrypt[1] }), ids.foreign)
  for (const [name, reason] of Object.entries({
    disabled: 'disabled',
    revoked: 'binding_revoked',
    invited: 'no_password',
  })) {
    await k.login({ email: `${name}@example.com` })
    t.equal((await k.events('login_failed')).at(-1).reason, reason)
  }
  const rows = await contents(k)
  t.match(
    rows.find(({ id }) => id === ids.deleted),
    { status: 'deleted', email: null },
  )
  t.match(
    rows.find(({ id }) => id === 'usr_legacy_primary'),
    { status: 'disabled', state: 'revoked' },
  )
  t.match(
    rows.find(({ name }) => name === 'stopped'),
    { status: 'disabled' },
  )
  t.match((await services(k).grant(service)).json(), { scope: 'admin reports' })
}

t.test('every account moves from the embedded store to one with other secrets', async (t) => {
  const source = await startApp(t, { embedded: true })
  const people = await populate(source)
  const before = await contents(source)
  await source.app.close()
  const [file, piped, passphraseFile] = ['a', 'b', 'passphrase'].map((name) => join(tempDir(t), name))
  writeFileSync(passphraseFile, `${PASSPHRASE}\n`)
  const settings = { ...SECRETS, dataDir: source.store.dataDir, exportPassphraseFile: passphraseFile }
  const summary = JSON.parse((await keyturn(['export', file, '--json'], settings)).stdout)
  t.same(summary, { file, users: 5, serviceAccounts: 2, deleted: 1 })
  t.equal(statSync(file).mode & 0o777, 0o600)
  writeFileSync(piped, (await keyturn(['export'], settings)).stdout)
  t.match(await (await startApp(t, source.store)).events('accounts_exported'), [{ actor: 'cli' }, { actor: 'cli' }])

  const { load, look } = await newTarget(t)
  const empty = await look((k) => k.dump())
  const refused = await load([file], { exportPassphrase: 'not the passphrase' })
  t.not(refused.status, 0)
  t.match(refused.stdout + refused.stderr, /EXPORT_PASSPHRASE is wrong/)
  t.match(JSON.parse((await load([file, '--dry-run'])).stdout), { imported: 9, rejected: 0 })
  t.strictSame(await look((k) => k.dump()), empty)

  t.match(JSON.parse((await load([file])).stdout), { imported: 9, rejected: 0 })
  const moved = await look(async (k) => {
    t.strictSame(await contents(k), before)
    await everyoneArrived(t, k, people)
    await k.app.revocation.setStatus('usr_legacy_primary', 'active', OPERATOR)
    await k.app.serviceAccounts.rotate('rotating', OPERATOR)
    return k.dump()
  })
  const again = await load([piped])
  t.equal(again.status, 0)
  t.match(JSON.parse(again.stdout), { imported: 0, unchanged: 9, rejected: 0 })
  t.strictSame(await look((k) => k.dump()), moved, 'what was changed here stays')
})

t.test('a file of format version 1 still opens', async (t) => {
  const { load, look } = await newTarget(t)
  t.equal((await load([`${FROZEN}.ndjson`])).status, 0)
  await look((k) => everyoneArrived(t, k, JSON.parse(readFileSync(`${FROZEN}.json`, 'utf8'))))
})

t.test('a service account whose name is taken is reported, and the rest arrive', async (t) => {
  const { load, look } = await newTarget(t)
  await look((k) => k.app.serviceAccounts.create({ name: 'stopped', scopes: ['other'] }, OPERATOR))
  const { status, stdout } = await load([`${FROZEN}.ndjson`])
  t.not(status, 0)
  t.match(JSON.parse(stdout), { imported: 8, rejected: 1 })
  t.match(stdout, /name_taken/)
})
