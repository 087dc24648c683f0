export interface NewUser {
  /** The subject id, which never changes. */
  id: string
  /** Null for a user whom an operator made without one. */
  email: string | null
  /** False for an invited user. */
  emailVerified: boolean
}

/** Runs once the account is committed, and before the response. If it throws, that is logged and the account stays. */
export type NewUserHook = (user: NewUser) => unknown

export interface HookOptions {
  onNewUser?: NewUserHook | undefined
}
