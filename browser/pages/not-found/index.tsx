import type { VNode } from 'preact'
import { Card, usePage } from '../kit/index.ts'

export default function NotFound(): VNode {
  const { t, link } = usePage()
  return (
    <Card heading={t('entry.notFound.heading')} lead={t('entry.notFound.lead')} symbol="notice">
      <a class="button primary" href={link('sign-in')}>
        {t('common.signIn')}
      </a>
    </Card>
  )
}
