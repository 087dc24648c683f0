import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { TotpSetup } from '../../client/api.ts'
import type { Client } from '../../client.ts'
import { Button, type Failure, Field, Form, Notices, type Recheck, useAction, usePage } from '../kit/index.ts'
import { QrCode } from './qr-code.tsx'
import { RecoveryCodes } from './recovery-codes.tsx'
import { Step } from './step.tsx'

/** In milliseconds. The server accepts a confirmation for this long. */
const LIFETIME = 900_000

interface SetUpAppProps {
  /** Resolves to nothing if the user has backed out. */
  begin(client: Client): Promise<TotpSetup | undefined>
  /** Resolves to the recovery codes. */
  confirm(code: string, client: Client): Promise<string[]>
  /** Called when the user has saved the recovery codes. */
  onDone(): void
  onCancel?(): void
  /** Finds out whether `confirm` worked although its answer was lost. */
  recheck?: Recheck
  /** A set-up that has begun already. Without one, the first step is a button that calls `begin`. */
  begun?: TotpSetup
  /** A change of this value means that the server has dropped any set-up under way. */
  voidedBy?: unknown
  /** Named in the file of recovery codes. */
  email?: string
}

/**
 * Leads through setting up an authenticator app: the QR code, its confirmation and the recovery codes. Its messages
 * begin with `account.app` and `account.codes`.
 */
export function SetUpApp(props: SetUpAppProps): VNode {
  const { t } = usePage()
  const beginning = useAction()
  const [setup, setSetup] = useState(props.begun)
  const [codes, setCodes] = useState<string[] | undefined>(undefined)

  function expire(): void {
    setSetup(undefined)
    beginning.show({ code: 'conflict', reason: 'no_setup' })
  }

  async function confirm(code: string, client: Client): Promise<void> {
    try {
      setCodes(await props.confirm(code, client))
    } catch (error) {
      if ((error as Failure).reason === 'no_setup') expire()
      throw error
    }
  }

  if (codes) return <RecoveryCodes codes={codes} email={props.email} onSaved={props.onDone} />
  if (!setup) {
    return (
      <>
        <Notices
          action={beginning}
          explain={({ reason }) => (reason === 'no_setup' ? t('account.app.expired') : null)}
        />
        <Button onClick={() => beginning.run(async (client) => setSetup(await props.begin(client)))}>
          {t('account.app.set_up')}
        </Button>
      </>
    )
  }
  return (
    <Step heading={t('account.app.scan')}>
      <Scan setup={setup} voidedBy={props.voidedBy} onExpiry={expire} />
      <Form
        id="totp-confirm"
        submit={t('account.app.turn_on')}
        onSubmit={(value, client) => confirm(value('code'), client)}
        recheck={async (_value, client) => (await props.recheck?.(client)) ?? false}
        onCancel={() => {
          setSetup(undefined)
          props.onCancel?.()
        }}
      >
        <Field kind="app-code" label={t('account.app.code')} hint={t('account.app.code_hint')} />
      </Form>
    </Step>
  )
}

/** The secret, for as long as the server would accept its codes. */
function Scan({ setup, voidedBy, onExpiry }: { setup: TotpSetup; voidedBy: unknown; onExpiry(): void }): VNode {
  const { t } = usePage()
  const [start] = useState({ voidedBy, at: Date.now() })
  useEffect(() => {
    // The clock is read again and again, because a single long timer would stop while the device sleeps.
    const check = (): unknown => (voidedBy !== start.voidedBy || Date.now() - start.at >= LIFETIME) && onExpiry()
    const timer = setInterval(check, 1000)
    return () => clearInterval(timer)
  }, [voidedBy, start, onExpiry])
  return (
    <div class="scan">
      <QrCode text={setup.uri} label={t('account.app.qr')} />
      <div>
        <p class="hint">{t('account.app.key')}</p>
        <code class="secret">{setup.secret.replace(/.{4}(?!$)/g, '$& ')}</code>
      </div>
    </div>
  )
}
