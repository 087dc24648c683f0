import { Problem } from '../platform/errors.ts'

export type OAuthErrorCode =
  | 'invalid_request'
  | 'invalid_grant'
  | 'invalid_scope'
  | 'invalid_target'
  | 'unauthorized_client'
  | 'unsupported_response_type'
  | 'request_not_supported'
  | 'request_uri_not_supported'
  | 'registration_not_supported'
  | 'access_denied'
  | 'login_required'
  | 'consent_required'
  | 'authorization_pending'
  | 'slow_down'
  | 'expired_token'

/** An error that an RFC names. The description tells the application's developer what to change. */
export function oauthError(error: OAuthErrorCode, detail: string): Problem {
  return new Problem('invalid_request', { detail, members: { error } })
}

/** RFC 6749 limits the characters of `error_description`. */
export const describable = (text: string): string => text.replace(/[^\x20\x21\x23-\x5b\x5d-\x7e]/g, '?')
