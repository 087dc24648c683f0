import type { Finding } from '../platform/doctor.ts'
import type { Settings } from '../platform/settings.ts'
import { legacyPanelWarnings } from './warnings.ts'

export default async function* checkLegacyPanel(settings: Settings): AsyncGenerator<Finding> {
  const check = 'legacy panel'
  if (!settings.legacyPanelStore) return
  const reader = (await import('./file-reader.ts')).fileReader(settings.legacyPanelStore)
  yield await reader.read().then(
    (): Finding => ({ check, status: 'ok', detail: 'The store is readable.' }),
    (fault: Error): Finding => ({ check, status: 'failed', detail: `The store ${fault.message}.` }),
  )
  reader.close?.()
  for (const detail of legacyPanelWarnings(settings)) yield { check, status: 'warning', detail }
}
