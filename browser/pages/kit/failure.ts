import type { KeyturnError } from '../../client.ts'
import type { Page } from './page.ts'

/** Whatever an action threw. Usually it is a KeyturnError. */
export type Failure = Partial<Pick<KeyturnError, 'code' | 'reason' | 'params' | 'field' | 'retryAfter' | 'challenge'>>

/** Whether the server may have made the change although the call failed. */
export const isUncertain = ({ code = '' }: Failure): boolean =>
  ['network', 'cancelled', 'unexpected_response', 'unavailable', 'internal_error'].includes(code)

/** Whether the call failed because its session is over. */
export const sessionEnded = ({ code = '' }: Failure): boolean =>
  ['invalid_token', 'invalid_refresh_token', 'missing_refresh_token'].includes(code)

function wait(locale: string, seconds = 60): string {
  const format = new Intl.RelativeTimeFormat(locale)
  return seconds < 60 ? format.format(seconds, 'second') : format.format(Math.ceil(seconds / 60), 'minute')
}

/** What went wrong and what to do next: the message `error.<code>.<reason>`, or else `error.<code>`. */
export function explain({ t, messages, locale, publicUrl }: Page, failure: Failure): string {
  const { reason, params, retryAfter } = failure
  // Passkeys belong to the host of PUBLIC_URL. At another address, no other browser or device would do better.
  const misplaced = /^passkey_(failed|unsupported)$/.test(failure.code ?? '') && origin !== new URL(publicUrl).origin
  const code = misplaced ? 'origin_not_allowed' : failure.code
  const id = [`error.${code}.${reason}`, `error.${code}`].find((candidate) => candidate in messages)
  return t(id ?? 'error.unknown', { when: wait(locale, retryAfter), url: `${publicUrl}/ui`, ...params })
}
