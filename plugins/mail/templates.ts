import type { Settings } from '../platform/settings.ts'
import type { MailContent } from './layout.ts'

const UNITS = [
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
  ['second', 1],
] as const

function validFor(seconds: number): string {
  const [unit, size] = UNITS.find((candidate) => seconds % candidate[1] === 0) ?? UNITS[3]
  const span = new Intl.NumberFormat('en', { style: 'unit', unit, unitDisplay: 'long' }).format(seconds / size)
  return `The link works once, within ${span}.`
}

export const linkBase = (settings: Settings): string => settings.mailLinkBaseUrl ?? `${settings.publicUrl}/ui`

/** The token goes in the fragment, which browsers send to no server and put in no Referer. */
function link(settings: Settings, page: string, token?: string): string {
  return `${linkBase(settings)}/${page}${token ? `#token=${token}` : ''}`
}

/** The text of every mail. None quotes anything that a stranger typed. */
export const TEMPLATES = {
  email_verification: (settings, token) => ({
    subject: `Confirm your email address for ${settings.productName}`,
    body: `To confirm this address, open the link and enter the password you chose. ${validFor(settings.emailVerificationLifetime)}`,
    action: { label: 'Confirm my address', url: link(settings, 'verify', token) },
    footer: 'If you did not ask for this, ignore this mail. Nothing happens without the link.',
  }),
  already_registered: (settings) => ({
    subject: `You already have a ${settings.productName} account`,
    body: 'Someone tried to use this address for another account. Yours is unchanged. If it was you, sign in, or reset your password if you have forgotten it.',
    action: { label: 'Reset my password', url: link(settings, 'forgot') },
    footer: 'If it was not you, you need do nothing.',
  }),
  password_reset: (settings, token) => ({
    subject: `Reset your ${settings.productName} password`,
    body: `Open the link to choose a new password. ${validFor(settings.passwordResetLifetime)}`,
    action: { label: 'Choose a new password', url: link(settings, 'reset', token) },
    footer: 'If you did not ask for this, ignore this mail. Your password stays as it is.',
  }),
  set_initial_password: (settings, token) => ({
    subject: `Choose your ${settings.productName} password`,
    body: `An account is waiting for you. Open the link to choose its password. ${validFor(settings.initialPasswordLifetime)}`,
    action: { label: 'Choose a password', url: link(settings, 'set-password', token) },
    footer: 'If you did not expect this, ignore this mail.',
  }),
  password_changed: (settings) => ({
    subject: `Your ${settings.productName} password was changed`,
    body: 'The password of your account was just changed, and your other devices were signed out. If that was you, you need do nothing.',
    action: { label: 'It was not me: reset my password', url: link(settings, 'forgot') },
    footer: 'If it was not you, also check who can read this mailbox.',
  }),
  email_change: (settings, token) => ({
    subject: `Confirm your new email address for ${settings.productName}`,
    body: `To move your account to this address, open the link and enter your password. ${validFor(settings.emailChangeLifetime)}`,
    action: { label: 'Confirm my new address', url: link(settings, 'confirm-email', token) },
    footer: 'If you did not ask for this, ignore this mail. Nothing happens without the link.',
  }),
  email_change_requested: (settings) => ({
    subject: `A new email address was requested for your ${settings.productName} account`,
    body: 'Someone who knows your password asked to move your account to another address. If that was you, confirm it with the link that we send there.',
    action: { label: 'It was not me: reset my password', url: link(settings, 'forgot') },
    footer: 'Resetting your password cancels the change and signs out every device.',
  }),
  email_changed: (settings) => ({
    subject: `Your ${settings.productName} email address was changed`,
    body: 'Your account has moved to another address. This one no longer signs in, and links that were sent here no longer work.',
    footer: `If it was not you, contact the people who run ${settings.productName} at once.`,
  }),
  account_deleted: (settings) => ({
    subject: `Your ${settings.productName} account was deleted`,
    body: 'Your account and its personal data are gone, and every device is signed out. This cannot be undone.',
    footer: `If it was not you, contact the people who run ${settings.productName}.`,
  }),
  totp_enabled: (settings) => ({
    subject: `An authenticator app was added to your ${settings.productName} account`,
    body: 'From now on, signing in with your password also takes a code from that app. Keep your recovery codes somewhere safe.',
    footer: `If it was not you, contact the people who run ${settings.productName} at once: a password reset does not remove it.`,
  }),
  passkey_added: (settings) => ({
    subject: `A passkey was added to your ${settings.productName} account`,
    body: 'It can sign in by itself, without your password. If you added it, you need do nothing.',
    action: { label: 'It was not me: reset my password', url: link(settings, 'forgot') },
    footer: 'A reset signs out every device, and suspends each passkey until you confirm it.',
  }),
  factors_changed: (settings) => ({
    subject: `The second factors of your ${settings.productName} account changed`,
    body: 'An authenticator app or a passkey was removed or restored, or your recovery codes were replaced. If you asked for that, you need do nothing.',
    action: { label: 'Review my account', url: link(settings, 'account') },
    footer: 'If you did not, change your password at once.',
  }),
  recovery_code_used: (settings) => ({
    subject: `A recovery code of your ${settings.productName} account was used`,
    body: 'Each code works once. If you have lost your authenticator app, set up a new one.',
    action: { label: 'Review my account', url: link(settings, 'account') },
    footer: 'If it was not you, change your password and replace your recovery codes at once.',
  }),
  codes_failing: (settings) => ({
    subject: `Many wrong codes were tried on your ${settings.productName} account`,
    body: 'Someone gave your correct password, and then wrong codes again and again. If that was not you, they know your password.',
    action: { label: 'Reset my password', url: link(settings, 'forgot') },
    footer: 'After 100 wrong codes in a row, only a recovery code or a passkey signs you in.',
  }),
} as const satisfies Record<string, (settings: Settings, token?: string) => MailContent>

export type MailKind = keyof typeof TEMPLATES
