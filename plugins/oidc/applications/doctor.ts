import type { Executor } from '../../../db/connection.ts'
import { applications, signingKeys } from '../../../schema/applications.ts'
import { roles } from '../../../schema/roles.ts'
import type { Finding } from '../../platform/doctor.ts'
import { createKeys } from '../../platform/keys.ts'
import type { Settings } from '../../platform/settings.ts'
import { keyContext } from '../keys/key-store.ts'
import type { StoredApplication } from './application-store.ts'
import { audienceFault } from './rules.ts'

async function* checkApplications(
  settings: Settings,
  db: Executor,
  active: StoredApplication[],
): AsyncGenerator<Finding> {
  const check = 'applications'
  const known = await db.select().from(roles)
  const findings: Finding[] = []
  for (const { id, name, audiences, requireRole } of active) {
    if (audiences.some((audience) => audienceFault(audience, settings))) {
      const detail = `${name} has AUTH_AUDIENCE among its audiences. Change that with \`apps update --audience\`.`
      findings.push({ check, status: 'failed', detail })
    }
    if (requireRole && !known.some((role) => role.name === requireRole && (role.appId ?? id) === id)) {
      const detail = `${name} requires the role ${requireRole}, which does not exist, so nobody can sign in to it.`
      findings.push({ check, status: 'warning', detail })
    }
  }
  yield* findings
  if (findings.length === 0) yield { check, status: 'ok', detail: `${active.length} active.` }
}

async function checkKeys(settings: Settings, db: Executor, active: StoredApplication[]): Promise<Finding> {
  const check = 'signing keys'
  const now = new Date()
  const stored = (await db.select().from(signingKeys)).filter(({ expiresAt }) => !expiresAt || expiresAt > now)
  const needed = new Set(active.flatMap(({ idTokenAlg, accessTokenAlg }) => [idTokenAlg, accessTokenAlg]))
  const missing = [...needed].filter((alg) => !stored.some((key) => key.alg === alg))
  if (missing.length > 0)
    return { check, status: 'failed', detail: `There is none for ${missing.join(' or ')}. Run \`keys rotate --now\`.` }
  const keys = createKeys({ settings })
  const lost = stored.filter(({ kid, sealed }) => keys.reseal(keyContext(kid), sealed) === 'unreadable').length
  if (lost === 0) return { check, status: 'ok', detail: `The encryption key opens all ${stored.length}.` }
  const advice = 'Set AUTH_ENCRYPTION_KEY_PREVIOUS to the key that stored them, or run `keys rotate --now`.'
  return { check, status: 'failed', detail: `${lost} of ${stored.length} do not open. ${advice}` }
}

export default async function* check(settings: Settings, db: Executor | undefined): AsyncGenerator<Finding> {
  if (!db) return
  const active = (await db.select().from(applications).orderBy(applications.name)).filter(
    ({ status }) => status === 'active',
  )
  if (active.length === 0) return
  yield* checkApplications(settings, db, active)
  yield await checkKeys(settings, db, active)
}
