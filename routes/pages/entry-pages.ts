import { escapeHtml } from '../../plugins/messages/html.ts'
import { APP_CODE, button, CODE, EMAIL, form, NEW_PASSWORD, PASSWORD, step } from './controls.ts'
import type { Page, Visit } from './layout.ts'

const ADDRESS = '<strong data-text="email"></strong>'

export function signIn({ settings, link }: Visit): Page {
  const forgot = `<p class="aside">${link('forgot', 'Forgot your password?')}</p>`
  const start = step(
    'start',
    { heading: 'Sign in', lead: `Welcome back to ${escapeHtml(settings.productName)}.` },
    form('sign-in', [{ ...EMAIL, autocomplete: 'username webauthn' }, PASSWORD, forgot], 'Sign in'),
    `<div id="passkey-way" hidden><p class="or">or</p>${form('passkey', [], 'Sign in with a passkey', 'secondary')}</div>`,
    settings.registrationEnabled ? `<p class="other">New here? ${link('sign-up', 'Create an account')}</p>` : '',
  )
  const back = button('back', 'Back to sign in', 'link')
  const code = step(
    'code',
    { heading: 'Enter your code', lead: 'Open your authenticator app to get it.', symbol: 'key' },
    form('code', [APP_CODE], 'Verify'),
    `<p class="other ways">${button('use-recovery', 'Use a recovery code', 'link')}${back}</p>`,
  )
  const recovery = step(
    'recovery',
    {
      heading: 'Enter a recovery code',
      lead: 'You saved these when you set up the app. Each works once.',
      symbol: 'key',
    },
    form('recovery', [{ ...CODE, label: 'Recovery code', autocomplete: 'off' }], 'Verify'),
    `<p class="other ways">${button('use-code', 'Use the app', 'link')}${back}</p>`,
  )
  const signedIn = step(
    'signed-in',
    { heading: 'You are signed in', lead: `Continue as ${ADDRESS}?`, symbol: 'done' },
    form('continue', [], 'Continue'),
    form('switch', [], 'Use another account', 'secondary'),
  )
  return { title: 'Sign in', content: start + code + recovery + signedIn }
}

export function signUp({ settings, link }: Visit): Page {
  const other = `<p class="other">Already have an account? ${link('sign-in', 'Sign in')}</p>`
  if (!settings.registrationEnabled) {
    const lead = `Accounts are by invitation. Ask whoever runs ${escapeHtml(settings.productName)} for one.`
    const content = step('start', { heading: 'Sign-up is closed', lead, symbol: 'notice' }, other)
    return { title: 'Sign-up is closed', content, status: 404 }
  }
  const start = step(
    'start',
    { heading: 'Create your account', lead: 'We will send you a link to confirm your address.' },
    form('sign-up', [EMAIL, { ...NEW_PASSWORD, label: 'Password' }], 'Create account'),
    other,
  )
  const sent = step(
    'sent',
    { heading: 'Check your email', lead: `We wrote to ${ADDRESS}. Open the link there to go on.`, symbol: 'mail' },
    `<p class="other">Nothing yet? Look in your spam folder, or ${link('sign-up', 'try again')}.</p>`,
  )
  return { title: 'Create your account', content: start + sent }
}

export function forgot({ link }: Visit): Page {
  const start = step(
    'start',
    { heading: 'Reset your password', lead: 'Enter your address and we will send you a link.' },
    form('forgot', [EMAIL], 'Send the link'),
    `<p class="other">${link('sign-in', 'Back to sign in')}</p>`,
  )
  const sent = step(
    'sent',
    { heading: 'Check your email', lead: `If ${ADDRESS} has an account, a link is on its way.`, symbol: 'mail' },
    `<p class="other">Nothing yet? Look in your spam folder, or ${link('forgot', 'try again')}.</p>`,
  )
  return { title: 'Reset your password', content: start + sent }
}
