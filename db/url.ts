import { existsSync, readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import type { ConnectionOptions, SecureVersion } from 'node:tls'

type Parameters = Record<string, string | undefined>
/** The values that a parameter may have, or `true` for any. */
type Allowed = Record<string, true | string[] | RegExp>

const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full']
const TLS_VERSIONS = ['TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3']
const NUMBER = /^\d+$/

/** The driver reads these as libpq does. Any other that reached it would be sent to Postgres as a server setting. */
const FOR_DRIVER: Allowed = {
  host: true,
  port: /^\d+(,\d+)*$/,
  user: true,
  password: true,
  dbname: true,
  options: true,
  application_name: true,
  channel_binding: ['disable', 'prefer', 'require'],
  require_auth: /^(!?(password|md5|gss|sspi|scram-sha-256|none)(,|$))+$/,
  sslnegotiation: ['postgres', 'direct'],
  target_session_attrs: ['any', 'primary', 'read-write'],
}

const READ_HERE: Allowed = {
  ssl: [...SSL_MODES, 'true', 'false'],
  sslmode: SSL_MODES,
  sslrootcert: true,
  sslcrl: true,
  sslcert: true,
  sslkey: true,
  sslpassword: true,
  ssl_min_protocol_version: TLS_VERSIONS,
  ssl_max_protocol_version: TLS_VERSIONS,
  keepalives: ['0', '1'],
  keepalives_idle: NUMBER,
}

/**
 * Accepted and ignored. They ask for what Keyturn does anyway, overlap with DATABASE_TIMEOUT, or are meant for other
 * drivers.
 */
const WITHOUT_EFFECT: Allowed = {
  client_encoding: /^(utf-?8|auto)$/i,
  connect_timeout: NUMBER,
  fallback_application_name: true,
  gssencmode: ['disable', 'prefer'],
  keepalives_count: NUMBER,
  keepalives_interval: NUMBER,
  sslcompression: ['0', '1'],
  sslsni: ['1'],
  tcp_user_timeout: NUMBER,
  pgbouncer: ['true', 'false'],
  schema: ['public', 'keyturn'],
  supa: true,
}

const KNOWN = new Map(Object.entries({ ...FOR_DRIVER, ...READ_HERE, ...WITHOUT_EFFECT }))

/** The parameters that an environment variable supplies when the URL does not. */
const FROM_ENVIRONMENT = [...Object.keys(READ_HERE).filter((name) => name.startsWith('ssl')), 'gssencmode']
const variableFor = (name: string): string => `PG${name.replaceAll('_', '').toUpperCase()}`

export interface DatabaseLink {
  /** The URL with only the parameters that the driver understands. */
  url: string
  severalHosts: boolean
  ssl: false | 'prefer' | ConnectionOptions
  /** Idle seconds before the first TCP keepalive, or 0 for none. */
  keepAlive: number
}

/** Reads a connection URL and the PGSSL variables by libpq's rules. An error's message continues "DATABASE_URL …". */
export function readDatabaseUrl(text: string, env: NodeJS.ProcessEnv = process.env): DatabaseLink {
  const [, address = '', query = ''] = /^([^?]*)\??(.*)$/s.exec(text) ?? []
  const inUrl = Object.fromEntries(new URLSearchParams(query))
  for (const [name, value] of Object.entries(inUrl)) check(name, value, name)
  const all: Parameters = { ...inUrl }
  all.sslmode ??= all.ssl
  for (const name of FROM_ENVIRONMENT) {
    const value = env[variableFor(name)]
    if (!value || all[name] !== undefined) continue
    check(name, value, variableFor(name))
    all[name] = value
  }
  const forDriver = new URLSearchParams(Object.entries(inUrl).filter(([name]) => name in FOR_DRIVER))
  const hosts = inUrl.host ?? address.split('/')[2]?.split('@').at(-1) ?? ''
  return {
    url: forDriver.size > 0 ? `${address}?${forDriver}` : address,
    severalHosts: hosts.includes(','),
    ssl: tlsOptions(all, !!(inUrl.sslrootcert || all.sslcert), env),
    keepAlive: all.keepalives === '0' ? 0 : Number(all.keepalives_idle) || 60,
  }
}

function check(name: string, value: string, label: string): void {
  const allowed = KNOWN.get(name)
  if (!allowed) {
    // Quote only what looks like a parameter name. Other text may be the rest of a password that contains a question
    // mark.
    const which = /^\w{1,40}$/.test(name) ? `the parameter ${name}` : 'a parameter'
    throw new Error(
      `has ${which}, which Keyturn does not support. Remove it, or write a server setting as options=-c%20NAME%3DVALUE`,
    )
  }
  if (allowed instanceof RegExp && !allowed.test(value)) throw new Error(`cannot be used with this value of ${label}`)
  if (Array.isArray(allowed) && !allowed.includes(value)) {
    throw new Error(`needs ${label} to be one of ${allowed.join(', ')}`)
  }
}

/**
 * With `namesCertificate`, an unencrypted connection is ruled out: whoever names a certificate expects it to be used.
 */
function tlsOptions(parameters: Parameters, namesCertificate: boolean, env: NodeJS.ProcessEnv): DatabaseLink['ssl'] {
  const systemRoots = parameters.sslrootcert === 'system'
  const { sslmode = env.PGREQUIRESSL === '1' ? 'require' : (parameters.ssl ?? 'prefer') } = parameters
  if (sslmode === 'disable' || sslmode === 'false') return false
  if ((sslmode === 'prefer' || sslmode === 'allow') && !namesCertificate && !systemRoots) return 'prefer'

  function file(name: string, usualName: string): Buffer | undefined {
    const usual = join(env.HOME ?? homedir(), '.postgresql', usualName)
    const path = parameters[name] || (existsSync(usual) ? usual : undefined)
    try {
      return path ? readFileSync(path) : undefined
    } catch (error) {
      throw new Error(`needs the file of ${name} or ${variableFor(name)}: ${(error as Error).message}`)
    }
  }

  const ca = systemRoots ? undefined : file('sslrootcert', 'root.crt')
  const cert = file('sslcert', 'postgresql.crt')
  const verifyHost = systemRoots || sslmode === 'verify-full' || sslmode === 'true'
  return {
    ca,
    cert,
    key: cert && file('sslkey', 'postgresql.key'),
    passphrase: parameters.sslpassword,
    crl: ca && file('sslcrl', 'root.crl'),
    minVersion: parameters.ssl_min_protocol_version as SecureVersion | undefined,
    maxVersion: parameters.ssl_max_protocol_version as SecureVersion | undefined,
    rejectUnauthorized: verifyHost || sslmode === 'verify-ca' || !!ca,
    // Anyone can get a certificate from a public authority, so only a private one may go without the host name check.
    ...(ca && !verifyHost && { checkServerIdentity: () => undefined }),
  }
}
