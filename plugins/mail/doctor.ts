import { existsSync } from 'node:fs'
import { dirname } from 'node:path'
import Fastify from 'fastify'
import type { Executor } from '../../db/connection.ts'
import { outbox } from '../../schema/outbox.ts'
import type { With } from '../platform/decorator.ts'
import { type Finding, failed } from '../platform/doctor.ts'
import settingsPlugin, { type Settings } from '../platform/settings.ts'
import { FAILED_MAIL } from './outbox-store.ts'
import mailTransport from './transport.ts'

async function checkTransport(settings: Settings): Promise<Finding> {
  const app = Fastify()
  try {
    await app.register(settingsPlugin, { settings }).register(mailTransport)
    // Verifying a mail folder would create it, and `doctor` must not change the data folder.
    const { mailDir, dataDir } = settings
    const wouldCreate = mailDir && dirname(mailDir) === dataDir && !existsSync(mailDir)
    if (!wouldCreate) await (app as unknown as With<['mailTransport']>).mailTransport.verify?.()
    const detail = settings.smtpUrl
      ? 'The SMTP server accepts the connection.'
      : `Written to files in ${settings.mailDir}.`
    return { check: 'mail', status: 'ok', detail }
  } catch (error) {
    return failed('mail', error)
  } finally {
    await app.close()
  }
}

export default async function* check(settings: Settings, db: Executor | undefined): AsyncGenerator<Finding> {
  const stuck = await db?.$count(outbox, FAILED_MAIL)
  if (stuck) yield { check: 'mail', status: 'warning', detail: `${stuck} failed. See \`mail list\`.` }
  yield await checkTransport(settings)
}
