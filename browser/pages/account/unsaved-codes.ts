// The server shows recovery codes only once. Until the user has saved them, the tab keeps them through a reload.
import { recall, remember } from '../kit/index.ts'

interface Unsaved {
  userId: string
  codes: string[]
}

const KEY = 'unsaved-codes'

/** Without an argument, it forgets them. */
export const keepCodes = (unsaved?: Unsaved): void => remember(KEY, unsaved)

/** The kept codes, if they can still be the account's. Any others are forgotten. */
export function keptCodes(userId: string, totpOn: boolean): string[] | undefined {
  const unsaved = recall<Unsaved>(KEY)
  if (totpOn && unsaved?.userId === userId) return unsaved.codes
  keepCodes()
  return undefined
}
