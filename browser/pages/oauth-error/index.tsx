import type { VNode } from 'preact'
import { Card, usePage } from '../kit/index.ts'

/** The parameter whose value is shown, for the reasons that have one. */
const PARAMETERS: Record<string, string> = {
  unknown_client: 'client_id',
  redirect_uri: 'redirect_uri',
  post_logout_redirect_uri: 'post_logout_redirect_uri',
}

/** A request that cannot be answered to its application. Anybody may have written `value`, so it is never a link. */
export default function OAuthError({ reason, value }: { reason: string; value: string }): VNode {
  const { t } = usePage()
  return (
    <Card heading={t('oidc.error.heading')} lead={t(`oidc.error.reason.${reason}`)} symbol="notice">
      {value && <code class="sent">{[PARAMETERS[reason], value].filter(Boolean).join('=')}</code>}
      {reason !== 'unavailable' && <p class="hint">{t('oidc.error.advice')}</p>}
    </Card>
  )
}
