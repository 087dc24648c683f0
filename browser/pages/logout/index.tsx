import type { VNode } from 'preact'
import { Card, usePage } from '../kit/index.ts'

export default function Logout(): VNode {
  const { t } = usePage()
  return <Card heading={t('oidc.logout.heading')} />
}
