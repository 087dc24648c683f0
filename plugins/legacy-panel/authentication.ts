import { createSecretKey } from 'node:crypto'
import { resolve } from 'node:path'
import { batched } from '../../db/batch.ts'
import { decorator, type With } from '../platform/decorator.ts'
import { Problem } from '../platform/errors.ts'
import { legacyPanelConflicts, SettingsError } from '../platform/settings.ts'
import { LEGACY_PROVIDER, NO_PROFILE, type Principal } from '../sessions/principal.ts'
import type { LoginReader } from './logins.ts'
import type { LegacyPanelSource } from './source.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    /** Undefined while the bridge is off. */
    legacyPanelAuth: Awaited<ReturnType<typeof createLegacyPanelAuth>>
  }
}

const NEEDS = ['settings', 'db', 'identityDirectory'] as const

export interface LegacyPanelOptions {
  legacyPanelSource?: LegacyPanelSource | undefined
}

const BINDING = { provider: LEGACY_PROVIDER, providerSubject: 'singleton' }

async function openReader(store: string | undefined, source?: LegacyPanelSource): Promise<LoginReader | undefined> {
  if (source) return (await import('./source-reader.ts')).sourceReader(source)
  if (store) return (await import('./file-reader.ts')).fileReader(resolve(store))
  return undefined
}

async function createLegacyPanelAuth(app: With<typeof NEEDS>, { legacyPanelSource }: LegacyPanelOptions) {
  const { settings, db, identityDirectory, log } = app
  const { legacyPanelStore: store, legacyPanelJwtSecret: secret } = settings
  const problems = [...legacyPanelConflicts({ store: !!store, secret: !!secret, source: !!legacyPanelSource })]
  if (problems.length > 0) throw new SettingsError(problems)
  const reader = await openReader(store, legacyPanelSource)
  if (!reader || !secret) return undefined
  app.addHook('onClose', async () => reader.close?.())

  // Imported only here, so that a bridge that is off loads nothing.
  const { looksLegacy, verifyLegacyToken } = await import('./token.ts')
  const { digestOf, holds, platformOf } = await import('./logins.ts')
  const { legacyPanelWarnings } = await import('./warnings.ts')
  const key = createSecretKey(secret, 'utf8')
  const resolveBinding = batched(async (asking: readonly (typeof BINDING)[]) => {
    const bound = await identityDirectory.resolve(db.pool, BINDING)
    return asking.map(() => bound)
  })
  const causeOf = (fault: Error) => `the legacy panel ${store ? `store ${store}` : 'source'} ${fault.message}`

  for (const warning of legacyPanelWarnings(settings)) log.warn(warning)
  // A failed read only warns, because the panel may start after Keyturn. A source that a hosting app supplies is not
  // tried, because it may not be ready yet.
  if (store) await reader.read().catch((fault: Error) => log.warn(`Legacy tokens get 503 while ${causeOf(fault)}.`))

  return {
    /** Whether the token has the shape of a panel token. That does not mean that it is valid. */
    recognises: looksLegacy,

    /**
     * The checks run from cheap to costly: a forged token causes no read of the panel's state, and a logged-out one no
     * query.
     */
    async authenticate(token: string, userAgent: string | undefined): Promise<Principal> {
      const claims = verifyLegacyToken(token, key, Date.now())
      if (!claims) throw new Problem('invalid_token')

      const logins = await reader.read().catch((fault: Error) => {
        throw new Problem('unavailable', { reason: causeOf(fault) })
      })
      const digest = digestOf(token)
      if (!holds(logins, platformOf(userAgent), digest)) throw new Problem('invalid_token')

      const bound = await resolveBinding(BINDING)
      if (bound?.signInStatus !== 'active' || bound.type !== 'user') throw new Problem('invalid_token')
      return {
        subject: { type: 'user', id: bound.subjectId },
        provider: LEGACY_PROVIDER,
        // The token does not say whether a second factor was used, and the panel's settings may have changed since the
        // login.
        assurance: 'single_factor',
        authenticationId: `${LEGACY_PROVIDER}:${digest.toString('hex')}`,
        authenticatedAt: new Date(claims.iat * 1000).toISOString(),
        expiresAt: new Date(claims.exp * 1000).toISOString(),
        ...NO_PROFILE,
      }
    },
  }
}

export default decorator('legacyPanelAuth', NEEDS, createLegacyPanelAuth)
