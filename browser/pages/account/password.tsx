import type { VNode } from 'preact'
import type { Client } from '../../client.ts'
import { Field, Username, usePage, type Values } from '../kit/index.ts'
import { type Change, ChangeForm } from './change.tsx'
import { Folded, Section } from './section.tsx'
import { useAccount } from './state.ts'

/**
 * Whether this is the account's password now. Nothing that can be read shows a change of password, so it is given as
 * proof to the one route that checks proof and changes nothing. Rejects if the answer does not tell.
 */
async function isPassword(client: Client, publicUrl: string, password: string): Promise<boolean> {
  const response = await client.fetch(`${publicUrl}/account/passkeys/options`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ password }),
    signal: AbortSignal.timeout(20_000),
  })
  const { code } = await response.json()
  if (response.ok || code === 'fresh_proof_required' || code === 'conflict') return true
  if (code === 'wrong_password') return false
  throw new Error(`The password could not be checked: ${code}.`)
}

export function PasswordSection(): VNode {
  const { t, publicUrl } = usePage()
  const { profile, store } = useAccount()

  function change(value: Values): Change {
    const [current, next] = [value('currentPassword'), value('newPassword')]
    return {
      make: (client) => client.changePassword(current, next),
      isMade: (_now, client) => next !== current && isPassword(client, publicUrl, next),
      done() {
        store.notePasswordChange()
        return t('account.password.changed')
      },
    }
  }

  return (
    <Section id="password">
      <Folded summary={t('account.password.change')}>
        <ChangeForm
          id="change-password"
          submit={t('account.password.save')}
          change={change}
          explain={({ code }) => (code === 'unconfirmed' ? t('account.password.unsure') : undefined)}
        >
          <Username email={profile.displayEmail} />
          <Field kind="password" name="currentPassword" label={t('account.password.current')} />
          <Field kind="new-password" name="newPassword" label={t('common.newPassword')} />
        </ChangeForm>
      </Folded>
    </Section>
  )
}
