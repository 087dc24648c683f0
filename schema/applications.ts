import { boolean, index, integer, jsonb, primaryKey, text, uuid } from 'drizzle-orm/pg-core'
import { bytes, key, keyturn, moment } from './columns.ts'
import { owner } from './second-factors.ts'

export const ALGORITHMS = ['RS256', 'ES256', 'EdDSA'] as const

const list = (name: string) => text(name).array().notNull().default([])

/** An OpenID Connect client. */
export const applications = keyturn.table('applications', {
  /** The `client_id`. */
  id: key('id').primaryKey(),
  name: text('name').notNull().unique('applications_name'),
  status: text('status', { enum: ['active', 'disabled'] })
    .notNull()
    .default('active'),
  version: integer('version').notNull().default(1),
  /** SHA-256 of the secret, in hex. Null for a public client. */
  secretHash: text('secret_hash'),
  /** The secret before the last rotation, which works until it expires. */
  oldSecretHash: text('old_secret_hash'),
  oldSecretExpiresAt: moment('old_secret_expires_at'),
  redirectUris: list('redirect_uris'),
  postLogoutRedirectUris: list('post_logout_redirect_uris'),
  backchannelLogoutUri: text('backchannel_logout_uri'),
  /** What its access tokens may be for. With none, they are for the application itself. */
  audiences: list('audiences'),
  device: boolean('device').notNull().default(false),
  consent: boolean('consent').notNull().default(false),
  requireRole: text('require_role'),
  requireMultiFactor: boolean('require_multi_factor').notNull().default(false),
  idTokenAlg: text('id_token_alg', { enum: ALGORITHMS }).notNull().default('RS256'),
  accessTokenAlg: text('access_token_alg', { enum: ALGORITHMS }).notNull().default('ES256'),
  createdAt: moment('created_at').notNull().defaultNow(),
})

const application = () =>
  key('app_id')
    .notNull()
    .references(() => applications.id, { onDelete: 'cascade' })

/** The keys that sign the tokens of applications. */
export const signingKeys = keyturn.table('signing_keys', {
  /** The RFC 7638 thumbprint. */
  kid: key('kid').primaryKey(),
  alg: text('alg', { enum: ALGORITHMS }).notNull(),
  publicJwk: jsonb('public_jwk').$type<Record<string, string>>().notNull(),
  /** The private key in PKCS #8, encrypted. */
  sealed: bytes('sealed').notNull(),
  createdAt: moment('created_at').notNull().defaultNow(),
  /** A key is published at once. Of those whose time has come, the latest signs. */
  signsFrom: moment('signs_from').notNull().defaultNow(),
  /** When a replaced key stops being published. */
  expiresAt: moment('expires_at'),
})

export const consents = keyturn.table(
  'consents',
  {
    subjectId: owner(),
    appId: application(),
    scopes: list('scopes'),
    createdAt: moment('created_at').notNull().defaultNow(),
  },
  (table) => [
    primaryKey({ name: 'consents_pkey', columns: [table.subjectId, table.appId] }),
    index('consents_app').on(table.appId),
  ],
)

/** A device that waits for its user to approve it in a browser (RFC 8628). */
export const deviceRequests = keyturn.table(
  'device_requests',
  {
    /** Keyed hashes of the device code and the user code. */
    hash: bytes('hash').primaryKey(),
    userCode: bytes('user_code').notNull().unique('device_requests_user_code'),
    appId: application(),
    scopes: list('scopes'),
    audience: list('audience'),
    /** The browser's session, once its user has approved. */
    approvedBy: uuid('approved_by'),
    denied: boolean('denied').notNull().default(false),
    polledAt: moment('polled_at'),
    expiresAt: moment('expires_at').notNull(),
  },
  (table) => [index('device_requests_app').on(table.appId), index('device_requests_expiry').on(table.expiresAt)],
)
