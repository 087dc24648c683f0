import type { Finding } from '../platform/doctor.ts'
import { type Settings, SettingsError } from '../platform/settings.ts'
import { createMessages } from './messages.ts'

export default async function* check(settings: Settings): AsyncGenerator<Finding> {
  try {
    const { locales } = await createMessages({ settings })
    if (settings.messagesDir) yield { check: 'messages', status: 'ok', detail: `Languages: ${locales.join(', ')}.` }
  } catch (error) {
    if (!(error instanceof SettingsError)) throw error
    for (const detail of error.problems) yield { check: 'messages', status: 'failed', detail }
  }
}
