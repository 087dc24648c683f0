import type { VNode } from 'preact'
import { Button, Notices, useAction, usePage } from '../kit/index.ts'
import { GuardedButton } from './guarded-button.tsx'
import { Step } from './step.tsx'

interface RecoveryCodesProps {
  codes: string[]
  /** Named in the downloaded file. */
  email?: string
  onSaved(): void
}

export function RecoveryCodes({ codes, email, onSaved }: RecoveryCodesProps): VNode {
  const { t } = usePage()
  const copying = useAction()
  const text = codes.map((code) => `${code}\n`).join('')

  async function copy(): Promise<string> {
    try {
      await navigator.clipboard.writeText(text)
    } catch {
      throw { code: 'clipboard' }
    }
    return t('account.codes.copied')
  }

  function download(): void {
    const file = `${t('account.codes.file', { site: [email, location.host].filter(Boolean).join(', ') })}\n\n${text}`
    const link = document.createElement('a')
    // A data: URL would leave the codes in the browser's list of downloads.
    link.href = URL.createObjectURL(new Blob([file], { type: 'text/plain' }))
    link.download = `recovery-codes-${location.hostname}.txt`
    link.click()
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000)
  }

  return (
    <Step heading={t('account.codes.heading')}>
      <p class="hint">{t('account.codes.lead')}</p>
      <ul class="codes">
        {codes.map((code) => (
          <li key={code}>{code}</li>
        ))}
      </ul>
      <div class="actions">
        <Button onClick={() => copying.run(copy)}>{t('account.codes.copy')}</Button>
        <Button onClick={download}>{t('account.codes.download')}</Button>
        <GuardedButton look="primary" onClick={onSaved}>
          {t('account.codes.saved')}
        </GuardedButton>
      </div>
      <div class="outcome">
        <Notices action={copying} explain={() => t('account.codes.copy_refused')} />
      </div>
    </Step>
  )
}
