import type { Client, Link } from '../../client.ts'

export type Purpose = Link['purpose']

interface Handling {
  /** How the ids of its messages begin. */
  words: string
  spend(client: Client, token: string, password: string, link: Link): Promise<void>
}

/** What to call the link's account. A link that an operator handed over has no address. */
export const ownerOf = ({ displayEmail, label }: Link): string => displayEmail ?? label

/** Whether the link confirms an address for an account that has no password, and so must be signed in. */
export const needsSession = ({ purpose, subjectId, hasPassword }: Link): boolean =>
  Boolean(subjectId) && !hasPassword && (purpose === 'email_change' || purpose === 'email_verification')

export const PURPOSES: Record<Purpose, Handling> = {
  email_verification: {
    words: 'entry.link.verify',
    spend: (client, token, password, { needsNewPassword }) =>
      client.verifyEmail(token, needsNewPassword ? { newPassword: password } : password),
  },
  password_reset: {
    words: 'entry.link.reset',
    spend: (client, token, password) => client.resetPassword(token, password),
  },
  set_initial_password: {
    words: 'entry.link.setPassword',
    spend: (client, token, password) => client.setPassword(token, password),
  },
  email_change: {
    words: 'entry.link.confirmEmail',
    spend: (client, token, password) => client.confirmEmail(token, password),
  },
}
