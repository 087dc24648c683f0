import { statSync } from 'node:fs'
import type { Settings } from '../platform/settings.ts'

const STOCK_SECRETS = ['whyour-secret', 'whyour']

function ownerOf(path: string): number | undefined {
  try {
    return statSync(path).uid
  } catch {
    // A file that cannot be reached is reported when it is read, so it needs no warning here.
    return undefined
  }
}

/** Lists what is unsafe about the bridge's set-up, one sentence each, for the log and for `keyturn doctor`. */
export function legacyPanelWarnings(
  { legacyPanelStore, legacyPanelJwtSecret }: Pick<Settings, 'legacyPanelStore' | 'legacyPanelJwtSecret'>,
  uid: number | undefined = process.geteuid?.(),
): string[] {
  const warnings: string[] = []
  if (legacyPanelJwtSecret && STOCK_SECRETS.includes(legacyPanelJwtSecret)) {
    warnings.push(
      'LEGACY_PANEL_JWT_SECRET is the public stock secret: anyone can sign a token, and only the store refuses it. Give the panel a secret of its own.',
    )
  }
  if (legacyPanelStore && uid !== undefined && ownerOf(legacyPanelStore) === uid) {
    warnings.push(
      `Keyturn runs as uid ${uid}, which owns LEGACY_PANEL_STORE: the panel's scripts may be able to read Keyturn's secrets. Use another uid, or a container that they cannot reach.`,
    )
  }
  return warnings
}
