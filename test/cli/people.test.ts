import t from 'tap'
import { PASSWORD, SECRETS, startApp, tempDir } from '../support/app.ts'
import { keyturn } from '../support/process.ts'
import { needsPostgres } from '../support/programs.ts'

t.setTimeout(300_000)

t.test('commands make a user, give them a role and show it all as text', needsPostgres, async (t) => {
  const k = await startApp(t)
  const options = { ...SECRETS, ...k.store, mailDir: tempDir(t), logLevel: 'trace' }
  const run = (line, ...rest) => keyturn([...line.split(' '), ...rest], options)
  const json = async (...args) => JSON.parse((await run(...args, '--json')).stdout)

  const [created] = await Promise.all([
    json(
      'users create --email ada@bücher.example --username Ada --verified --locale de --attribute a=b=c --attribute d=e',
    ),
    run('roles create', 'read, write'),
    run('groups create staff/组'),
  ])
  t.match(created, { id: /^usr_/, emailVerified: true, locale: 'de', attributes: { a: 'b=c', d: 'e' } })
  const [issued] = await Promise.all([
    run('users link ada --json'),
    run('roles grant --group staff/组', 'read, write'),
    run('groups add staff/组 ada'),
  ])
  const [, token] = JSON.parse(issued.stdout).link.split('#token=')
  t.notMatch(issued.stderr, token)
  await k.post('/auth/set-password', { token, password: PASSWORD })
  t.match((await k.session((await k.signIn({ username: 'ada' })).accessToken)).json(), { roles: ['read, write'] })

  const updated = await json(
    'users update ada --remove-attribute d --require-multi-factor --name',
    'A\u200bda',
    '--locale',
    '',
  )
  t.hasStrict(updated, { emailVerified: true, locale: null, requireMultiFactor: true, requireNewPassword: false })
  t.strictSame(updated.attributes, { a: 'b=c' })
  const [show, list, holders, unknownApp] = await Promise.all([
    run('users show ada'),
    run('users list'),
    run('roles holders', 'read, write'),
    json('roles list --app wiki'),
  ])
  for (const { stdout } of [show, list, holders]) t.match(stdout, /ada@bücher\.example.*A\\u200bda/s)
  for (const { stdout } of [show, list]) t.match(stdout, /"read, write".*staff\/组.*second factor/s)
  t.match(unknownApp, { code: 'not_found' })
})
