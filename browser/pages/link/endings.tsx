import type { VNode } from 'preact'
import type { Link } from '../../client.ts'
import { Card, usePage } from '../kit/index.ts'
import { needsSession, ownerOf, PURPOSES, type Purpose } from './purposes.ts'

/**
 * Someone else may be signed in here. The fragment tells the sign-in page whose link this was, or that this is unknown,
 * so that it does not lead into their account unasked.
 */
function Onward({ email = '', label }: { email?: string; label: string }): VNode {
  const { t, link } = usePage()
  return (
    <a class="button primary" href={`${link('sign-in')}#${new URLSearchParams({ email })}`}>
      {t(label)}
    </a>
  )
}

const onwardLabel = (purpose: Purpose): string =>
  purpose === 'email_change' ? 'entry.link.toAccount' : 'common.signIn'

export function Done({ link }: { link: Link }): VNode {
  const { t, rich } = usePage()
  const { purpose, hasPasskeys } = link
  const { words } = PURPOSES[purpose]
  const lead = rich(needsSession(link) ? 'entry.link.own.doneLead' : `${words}.doneLead`, {
    email: <strong>{ownerOf(link)}</strong>,
  })
  return (
    <Card heading={t(`${words}.done`)} lead={lead} symbol="done">
      {purpose === 'password_reset' && hasPasskeys && <p class="notice advice">{t('entry.link.passkeysSuspended')}</p>}
      <Onward email={ownerOf(link)} label={needsSession(link) ? 'entry.link.toAccount' : onwardLabel(purpose)} />
    </Card>
  )
}

/** A link that was used, or that has expired. The server does not say whose it was. */
export function Dead({ purpose, used }: { purpose: Purpose; used: boolean }): VNode {
  const { t, rich, link, registrationEnabled } = usePage()
  const { words } = PURPOSES[purpose]
  const state = used ? 'used' : 'expired'
  const renewable = purpose === 'password_reset' || purpose === 'set_initial_password'
  const renewFirst = renewable && !used
  return (
    <Card heading={t(`entry.link.${state}`)} lead={t(`${words}.${state}`)} symbol="notice">
      <div class="actions">
        {!renewFirst && <Onward label={onwardLabel(purpose)} />}
        {renewable && (
          <a class={`button ${renewFirst ? 'primary' : 'secondary'}`} href={link('forgot')}>
            {t('entry.link.renew')}
          </a>
        )}
      </div>
      {purpose === 'email_verification' && !used && registrationEnabled && (
        <p class="other">
          {rich('entry.link.noAccount', { signUp: <a href={link('sign-up')}>{t('entry.link.signUpAgain')}</a> })}
        </p>
      )}
    </Card>
  )
}
