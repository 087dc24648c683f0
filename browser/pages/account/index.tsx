import type { VNode } from 'preact'
import { Card, usePage } from '../kit/index.ts'

export default function Account(): VNode {
  return <Card heading={usePage().t('common.yourAccount')} />
}
