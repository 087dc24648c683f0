import type { Executor } from '../../db/connection.ts'
import { totp } from '../../schema/second-factors.ts'
import type { Finding } from '../platform/doctor.ts'
import { createKeys } from '../platform/keys.ts'
import type { Settings } from '../platform/settings.ts'
import { totpContext } from './totp-store.ts'

const SAMPLED_SECRETS = 1000

export default async function* check(settings: Settings, db: Executor | undefined): AsyncGenerator<Finding> {
  if (!db) return
  const sample = await db.select({ id: totp.subjectId, sealed: totp.sealed }).from(totp).limit(SAMPLED_SECRETS)
  if (sample.length === 0) return
  const keys = createKeys({ settings })
  const lost = sample.filter(({ id, sealed }) => keys.reseal(totpContext(id), sealed) === 'unreadable').length
  const advice = 'Their owners cannot sign in. Set AUTH_ENCRYPTION_KEY_PREVIOUS to the key that stored them.'
  yield lost === 0
    ? { check: 'encryption key', status: 'ok', detail: `It opens the ${sample.length} TOTP secrets tried.` }
    : {
        check: 'encryption key',
        status: 'failed',
        detail: `${lost} of ${sample.length} TOTP secrets tried do not open. ${advice}`,
      }
}
