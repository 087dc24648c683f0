import type { VNode } from 'preact'
import { Card, usePage } from '../kit/index.ts'

export default function OAuthError({ reason, value }: { reason: string; value: string }): VNode {
  const { t } = usePage()
  return (
    <Card heading={t('oidc.error.heading')} lead={reason} symbol="notice">
      <code>{value}</code>
    </Card>
  )
}
