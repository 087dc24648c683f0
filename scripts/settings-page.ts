import { writeFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { DECLARATIONS, type Declaration } from '../plugins/platform/setting-declarations.ts'
import { envName } from '../plugins/platform/settings.ts'

function row([name, declaration]: [string, Declaration]): string {
  const fallback = declaration.default ? `\`${declaration.default}\`` : ''
  return `| \`${envName(name)}\`${declaration.secret ? ' †' : ''} | ${fallback} | ${declaration.about} |`
}

export const SETTINGS_PAGE = `<!-- Written by \`npm run docs\` from plugins/platform/setting-declarations.ts. -->
# Settings

Settings are environment variables. An empty one counts as unset. A bad one stops the start, with one message that
lists every problem.

| | Embedded (no \`DATABASE_URL\`) | Server (\`DATABASE_URL\` set) |
| --- | --- | --- |
| Database | PGlite in \`DATA_DIR\`. One process; every commit is synced to disk | PostgreSQL 15 or later, in the schema \`keyturn\`. Any number of replicas |
| Secrets | Made at the first start, in \`DATA_DIR/secrets.json\` with mode 0600 | \`AUTH_JWT_SECRET\`, \`AUTH_TOKEN_PEPPER\` and \`AUTH_ENCRYPTION_KEY\` are required: all different, 32 characters or more. \`keyturn secrets\` prints a set |
| Mail | Files in \`DATA_DIR/mail\`, unless \`SMTP_URL\` is set | \`SMTP_URL\` and \`MAIL_FROM\`, or \`MAIL_DIR\` |

A duration is a number of seconds, or a number with \`s\`, \`m\`, \`h\` or \`d\`. Lists are separated by commas.
A setting marked † can come from a file instead: put its path in \`NAME_FILE\`.

| Setting | Default | Meaning |
| --- | --- | --- |
${Object.entries(DECLARATIONS).map(row).join('\n')}
`

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync('docs/reference/settings.md', SETTINGS_PAGE)
