import { sql } from 'drizzle-orm'
import t from 'tap'
import { OPERATOR, startApp } from '../support/app.ts'
import { needsPostgres } from '../support/programs.ts'

t.setTimeout(180_000)

const PEOPLE = {
  anne: { email: 'anne.martin@acme.example', name: 'Anne-Marie Martin' },
  bob: { email: 'b.anne.martin@other.example', name: 'Bob O’Brien', username: 'Builder_7' },
  emile: { username: 'ezola', name: 'Émile Strauß' },
  li: { email: 'li@xn--bcher-kva.example', name: '李小龙' },
  kim: { name: '김민준' },
  olga: { username: 'olga@corp.example', givenName: 'Ольга', familyName: 'Οδυσσεύς' },
}
const SEARCHES = {
  anne: 'anne bob',
  MAR: 'anne bob',
  'anne-m': 'anne',
  'martin, bob': 'bob',
  'm a other': 'bob',
  'martin zola': '',
  artin: '',
  "o'b": 'bob',
  brien: 'bob',
  ＢＵＩＬＤ: 'bob',
  'builder%': '',
  ez: 'emile',
  'ÉMILE strauss': 'emile',
  emi: 'emile',
  李: 'li',
  小龙: 'li',
  '李 龙': 'li',
  민준: 'kim',
  'ОЛЬ ΟΔΥΣ': 'olga',
  'olga@corp': 'olga',
  'anne.martin@': 'anne',
  'li@Bücher.example': 'li',
  büch: 'li',
  '@Bücher.example': 'li',
  'martin @other.example': 'bob',
  ',': '',
  '': 'anne bob emile kim li olga',
}

for (const embedded of [false, true]) {
  t.test(embedded ? 'on PGlite' : 'on PostgreSQL', embedded ? {} : needsPostgres, async (t) => {
    const { app, query, dump, signUp } = await startApp(t, { embedded })
    // Plain SQL, as an import or an older replica writes it.
    for (const [id, { email, username, name, givenName, familyName }] of Object.entries(PEOPLE)) {
      const values = [id, false, email, username, name, givenName, familyName].map((value) => value ?? null)
      await query(sql`insert into keyturn.subjects (id, type) values (${id}, 'user')`)
      await query(sql`insert into keyturn.accounts
        (subject_id, email_verified, email, username, name, given_name, family_name) values ${values}`)
    }

    async function found(search, { limit = 1, disabled = false } = {}) {
      const ids = []
      let after: string | null | undefined
      do {
        const { users, next } = await app.userSearch.page({ search, disabled, limit, after })
        ids.push(...users.map(({ id }) => id))
        after = next
      } while (after)
      return ids.sort().join(' ')
    }

    t.test('each search finds its people once, whatever the size of a page', async (t) => {
      for (const [search, ids] of Object.entries(SEARCHES)) {
        for (const limit of [1, 50]) t.equal(await found(search, { limit }), ids, `"${search}" by ${limit}`)
      }
      t.match((await app.userSearch.page({ search: 'ezola' })).users, [
        { id: 'emile', email: null, username: 'ezola', name: 'Émile Strauß', status: 'active', createdAt: /Z$/ },
      ])
    })

    t.test('disabled users', async (t) => {
      await query(`update keyturn.subjects set status = 'disabled' where id in ('bob', 'kim')`)
      t.equal(await found('', { disabled: true }), 'bob kim')
      t.equal(await found('anne', { disabled: true }), 'bob')
    })

    t.test('a new name counts at once, and a deleted account leaves no word', async (t) => {
      const { id } = await signUp()
      const rename = (name) => query(sql`update keyturn.accounts set name = ${name} where subject_id = ${id}`)
      await rename('Quentin')
      t.equal(await found('quen'), id)
      await rename('Xaver')
      t.same([await found('quen'), await found('xav')], ['', id])
      await app.userAdmin.delete(id, OPERATOR)
      t.notMatch(JSON.stringify(await dump()), /xaver/i)
    })

    t.test('bad input is named', async (t) => {
      for (const search of ['a\0', 'x'.repeat(300), 'a b c d e f g h i j k', '@']) {
        await t.rejects(app.userSearch.page({ search }), { message: /search/ })
      }
      const after = Buffer.from(' 5 a b').toString('base64url')
      await t.rejects(app.userSearch.page({ search: 'a', after }), { message: /after/ })
    })

    t.test('the job indexes a large import, and the accounts from before the index', async (t) => {
      await query(`insert into keyturn.subjects (id, type) select 'n' || n, 'user' from generate_series(1, 1700) n`)
      await query(`insert into keyturn.accounts (subject_id, email_verified, name)
        select 'n' || n, false, 'Zed Zedson' || n from generate_series(1, 1700) n`)
      const indexed = async () => {
        await app.userSearch.index()
        t.same(await query('select from keyturn.search_backlog'), [])
        const ids = (await found('zed', { limit: 400 })).split(' ')
        t.same([ids.length, new Set(ids).size], [1700, 1700])
      }
      await indexed()
      await query('delete from keyturn.search_words')
      await query(`insert into keyturn.search_backlog (subject_id, onward) values ('', true)`)
      await indexed()
    })
  })
}
