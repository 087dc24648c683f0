// The server answers a locked address exactly as it does a wrong password or code, so that it reveals nothing. A page
// can therefore only count the refusals that it has seen itself, and advise from those.
import type { Failure } from '../failure.ts'
import { recall, remember } from '../storage.ts'

export type Secret = 'password' | 'code'

const BEFORE_ADVICE = 3
/** In milliseconds. By default no lock lasts this long. */
const FORGET_AFTER = 3_600_000

const SECRETS: Record<string, Secret> = {
  invalid_credentials: 'password',
  wrong_password: 'password',
  invalid_code: 'code',
  wrong_code: 'code',
}

function count(secret: Secret): number {
  const [refusals = 0, at = 0] = recall<number[]>(`wrong-${secret}`) ?? []
  return Date.now() - at < FORGET_AFTER ? refusals : 0
}

/** Counts the failure if it is a wrong password or code. */
export function countGuess({ code = '', reason }: Failure): void {
  const secret = SECRETS[code]
  if (secret && !reason) remember(`wrong-${secret}`, [count(secret) + 1, Date.now()])
}

export const forgetGuesses = (secret: Secret): void => remember(`wrong-${secret}`)

export const mayBeLocked = (secret: Secret): boolean => count(secret) >= BEFORE_ADVICE
