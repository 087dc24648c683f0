import { createHmac, randomBytes } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import Database from 'libsql'

export const PANEL_SECRET = 'the panel’s own secret'
export const AGENTS = { desktop: 'Mozilla/5.0 (X11; Linux x86_64)', mobile: 'Mozilla/5.0 (iPhone) Mobile' }

export const encode = (value: unknown) => Buffer.from(JSON.stringify(value)).toString('base64url')

export function signed(text: string, secret = PANEL_SECRET, hash = 'sha384') {
  return `${text}.${createHmac(hash, secret).update(text).digest('base64url')}`
}

/** A token as the panel makes them, but for what `claims` and `header` change. */
export function panelToken(claims = {}, header = {}) {
  const iat = Math.floor(Date.now() / 1000) - 1
  const payload = { data: randomBytes(48).toString('base64url'), iat, exp: iat + 86_400, ...claims }
  return signed(`${encode({ alg: 'HS384', typ: 'JWT', ...header })}.${encode(payload)}`)
}

export const KEYV_TABLE = 'create table if not exists keyv(key varchar(255) primary key, value text)'

export function keyvWrite(auth: unknown, envelope = {}) {
  const value = JSON.stringify({ value: auth, ...envelope }).replaceAll("'", "''")
  return `insert or replace into keyv values ('keyv:authInfo', '${value}')`
}

export function runSql(path: string, ...statements: string[]) {
  const database = new Database(path)
  database.exec(['pragma synchronous = off', ...statements].join(';'))
  database.close()
}

/** Writes AUTH in place, in the format that the file's name stands for. */
export function writeStore(path: string, auth: unknown) {
  if (path.endsWith('.json')) writeFileSync(path, JSON.stringify(auth))
  else runSql(path, KEYV_TABLE, keyvWrite(auth))
}

/** The session check of a started app, with the legacy user admitted. */
export function check(k: { get(url: string, extra: object): unknown }, token: string, agent = AGENTS.desktop) {
  return k.get('/auth/session?allow=legacy', { token, headers: { 'user-agent': agent } })
}
