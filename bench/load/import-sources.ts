import { randomBytes, randomUUID } from 'node:crypto'
import { existsSync } from 'node:fs'
import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'

export type Source = 'csv' | 'keycloak'

/** Ids and addresses come in no order, as in a real export: sorted ones would flatter the indexes. */
const address = (n: number) => `${randomUUID().slice(0, 6)}.user${n}@example.com`

function supabaseRow(n: number) {
  const hash = `$2a$10$${randomBytes(40).toString('base64').replaceAll('+', '.').slice(0, 53)}`
  return `${randomUUID()},${address(n)},${hash},2024-03-01 10:00:00.123456+00,2024-03-01 09:58:11.654321+00,,,f\n`
}

const CREDENTIAL_DATA = JSON.stringify({
  hashIterations: 5,
  algorithm: 'argon2',
  additionalParameters: { hashLength: ['32'], memory: ['7168'], type: ['id'], version: ['1.3'], parallelism: ['1'] },
})

/** With all the fields that Keycloak 26 writes. */
function keycloakRow(n: number) {
  const secret = randomBytes(48)
  const [value, salt] = [secret.toString('base64', 0, 32), secret.toString('base64', 32)]
  const secretData = JSON.stringify({ value, salt, additionalParameters: {} })
  const user = {
    id: randomUUID(),
    username: `user${n}`,
    firstName: 'Given',
    lastName: 'Family',
    email: address(n),
    emailVerified: true,
    createdTimestamp: 1735995480968,
    enabled: true,
    totp: false,
    credentials: [
      { id: randomUUID(), type: 'password', createdDate: 1735995502485, secretData, credentialData: CREDENTIAL_DATA },
    ],
    disableableCredentialTypes: [],
    requiredActions: [],
    realmRoles: ['default-roles-bench'],
    notBefore: 0,
    groups: [],
  }
  return (n ? ',' : '') + JSON.stringify(user)
}

const SOURCES = {
  csv: {
    head: 'id,email,encrypted_password,email_confirmed_at,created_at,banned_until,deleted_at,two_factor_enabled\n',
    row: supabaseRow,
    tail: '',
  },
  keycloak: { head: '{"realm":"bench","enabled":true,"verifyEmail":false,"users":[', row: keycloakRow, tail: ']}' },
}

export async function writeSource(directory: string, source: Source, users: number) {
  const { head, row, tail } = SOURCES[source]
  function* text() {
    yield head
    for (let n = 0; n < users; n += 1000) {
      yield Array.from({ length: Math.min(1000, users - n) }, (_, offset) => row(n + offset)).join('')
    }
    yield tail
  }
  const file = join(directory, `${users}.${source}`)
  if (!existsSync(file)) await writeFile(file, text())
  return file
}
