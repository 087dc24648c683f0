import type { VNode } from 'preact'
import { MailForm } from '../kit/forms/mail-form.tsx'
import { usePage } from '../kit/index.ts'

export default function Forgot(): VNode {
  const { t, link, returnTo, productName } = usePage()
  return (
    <MailForm
      name="forgot"
      codePage="reset"
      send={(value, client) => client.requestPasswordReset(value('email'), { returnTo })}
      hint={t('entry.forgot.noAddress', { productName })}
      footer={<a href={link('sign-in')}>{t('common.backToSignIn')}</a>}
    />
  )
}
