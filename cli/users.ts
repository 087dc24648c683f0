import type { Command } from 'commander'
import type { Obstacle, UserReport } from '../plugins/admin/diagnosis.ts'
import { linkBase } from '../plugins/mail/templates.ts'
import { onCore, paged, versioned } from './action.ts'
import { plain, print, printPage, table } from './output.ts'
import { eventRows } from './queries.ts'

const ACTIONS = [
  ['disable', 'stop every way of signing in, and end all sessions', 'is disabled'],
  ['enable', 'undo a disable; it revives no session', 'is enabled'],
  ['clear-factors', 'remove TOTP, the recovery codes and every passkey', 'has no second factor now'],
  ['logout', 'end all sessions', 'is signed out everywhere'],
  ['delete', 'erase the personal data and retire the id, for good', 'is deleted'],
] as const

const listed = (obstacles: Obstacle[]): string => obstacles.map(({ detail }) => `  - ${plain(detail)}`).join('\n')

function describe({ obstacles, factors, bindings, sessions, unsentMail, recentEvents, ...user }: UserReport): string {
  const verdict = obstacles.length
    ? `Cannot log in:\n${listed(obstacles)}`
    : 'Nothing stands in the way of a login with the right password.'
  const sections = {
    'Second factors': [
      ...(factors.totp ? [{ kind: 'TOTP', detail: `${factors.recoveryCodesLeft} recovery codes left` }] : []),
      ...factors.passkeys.map(({ name, suspended }) => ({
        kind: suspended ? 'passkey, suspended' : 'passkey',
        detail: name,
      })),
    ],
    Bindings: bindings.map(({ provider, providerSubject, state, version }) => ({
      provider,
      providerSubject,
      state,
      version,
    })),
    Sessions: sessions.map(({ id, device, address, assurance, lastUsedAt }) => ({
      id,
      device,
      address,
      assurance,
      lastUsedAt,
    })),
    'Unsent mail': unsentMail.map(({ subjectId: _, ...mail }) => mail),
    'Recent events': eventRows(recentEvents),
  }
  const shown = Object.entries(sections).filter(([, rows]) => rows.length > 0)
  return [table([user]), verdict, ...shown.map(([title, rows]) => `${title}\n${table(rows)}`)].join('\n\n')
}

export function addUserCommands(program: Command): void {
  const users = program.command('users').description('find and manage users')

  paged(users.command('list'))
    .description('list users')
    .argument('[search]', 'the start of an address, or @domain')
    .option('--disabled', 'only disabled users')
    .action(async (search: string | undefined, options, command: Command) => {
      const page = await onCore((app) => app.userAdmin.list({ ...options, search }))
      printPage(command, page, page.users)
    })

  users
    .command('show <email-or-id>')
    .description('show a user, and why they cannot log in')
    .action(async (user: string, _options, command: Command) => {
      const report = await onCore((app) => app.diagnosis.report(user))
      print(command, report, describe(report))
    })

  users
    .command('invite <email>')
    .description('mail a first-password link, to a new user or again to one who has no password')
    .action(async (email: string, _options, command: Command) => {
      await onCore(async (app, by) => {
        const user = await app.userAdmin.invite(email, by)
        // No server can be running on an embedded database now, so this command sends the mail, with its own settings.
        if (app.db.embedded) await app.mailer.flush()
        const link = app.db.embedded ? ` The link leads to ${linkBase(app.settings)}.` : ''
        print(command, user, `${plain(user.email)} (${user.id}) is invited.${link}`)
      })
    })

  versioned(users.command('unlock <email-or-id>'))
    .description('forget the wrong passwords and codes, and name what still keeps them out')
    .action(async (name: string, options: { ifVersion?: number }, command: Command) => {
      const user = await onCore((app, by) => app.diagnosis.unlock(name, by, options.ifVersion))
      const outcome = user.obstacles.length ? `still cannot log in:\n${listed(user.obstacles)}` : 'is unlocked.'
      print(command, user, `${plain(user.email ?? user.id)} ${outcome}`)
    })

  for (const [action, description, outcome] of ACTIONS) {
    versioned(users.command(`${action} <email-or-id>`))
      .description(description)
      .action(async (name: string, options: { ifVersion?: number }, command: Command) => {
        const user = await onCore((app, by) => app.userAdmin[action](name, by, options.ifVersion))
        print(command, user, `${plain(user.email ?? user.id)} ${outcome}.`)
      })
  }
}
