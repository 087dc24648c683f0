/** An error as the server words it (RFC 9457). Some codes bring further members. */
export interface Problem {
  code?: string
  detail?: string
  field?: string
  reason?: string
  params?: Record<string, string | number>
  [member: string]: unknown
}

/** Branch on `code`. `message` is fit to show. */
export class KeyturnError extends Error {
  override name = 'KeyturnError'
  declare code: string
  /** The HTTP status, or 0 when the failure is not an answer of the server. */
  declare status: number
  /** The input at fault. */
  declare field?: string
  /** Which cause it was, where `code` has several. */
  declare reason?: string
  /** The values that belong in a message of your own, such as `min` for a password that is too short. */
  declare params?: Problem['params']
  /** Seconds to wait before trying again. */
  declare retryAfter?: number
  /** With a 403 that asks for one more step of a sign-in: what the call for that step takes. */
  declare challenge?: string
  /** From `confirmSetUpTotp`, if the app is on although the sign-in failed. Show them: they cannot be read again. */
  declare recoveryCodes?: string[]
  declare problem: Problem

  constructor(problem: Problem, status = 0, retryAfter?: number, cause?: unknown) {
    super(problem.detail ?? `The server answered ${status}. Try again in a moment.`, { cause })
    Object.assign(this, {
      code: problem.code ?? 'unexpected_response',
      status,
      field: problem.field,
      reason: problem.reason,
      params: problem.params,
      challenge: problem.challenge,
      retryAfter,
      problem,
    })
  }
}

export const own = (code: string, detail: string, cause?: unknown): KeyturnError =>
  new KeyturnError({ code, detail }, 0, undefined, cause)

export const networkError = (cause?: unknown, hint = ''): KeyturnError =>
  own('network', `The server could not be reached. Check your connection and try again.${hint}`, cause)

export const storageError = (cause: unknown): KeyturnError =>
  own('storage', 'This device would not store the session. Allow cookies and site data, then try again.', cause)

export const cookieBlocked = (): KeyturnError =>
  own(
    'cookie_blocked',
    'The browser did not keep the sign-in cookie. Allow cookies and try again. If you run this app, serve it from the same site as the sign-in server, like app.example.com and auth.example.com.',
  )

export const hasStatus = (error: unknown, status: number): boolean => (error as KeyturnError).status === status
