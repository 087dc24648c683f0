import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import { Card, client, explain, type Failure, Form, goTo, sessionEnded, usePage } from '../kit/index.ts'

interface WithAccountProps {
  heading: string
  /** The address of the sign-in page that leads back to this request. */
  signIn(): string
  children(label: string): VNode
}

/** Shows its children once it knows who is signed in, and follows changes in other tabs. Anyone else signs in first. */
export function WithAccount({ heading, signIn, children }: WithAccountProps): VNode {
  const page = usePage()
  const { t } = page
  const [{ label, failure }, setState] = useState<{ label?: string; failure?: Failure }>({})

  useEffect(() => {
    async function load(): Promise<void> {
      setState({})
      try {
        if (!(client.user ?? (await client.restore()))) return goTo(signIn())
        const { id, label } = await client.profile()
        if (id === client.user?.id) setState({ label })
      } catch (error) {
        if (sessionEnded(error as Failure)) goTo(signIn())
        else setState({ failure: error as Failure })
      }
    }
    let stop = (): void => {}
    void load().then(() => {
      stop = client.onChange(load)
    })
    return () => stop()
  }, [])

  if (label) return children(label)
  return (
    <Card heading={heading} lead={failure ? explain(page, failure) : t('oidc.request.loading')}>
      {failure && <Form submit={t('common.tryAgain')} onSubmit={() => location.reload()} />}
    </Card>
  )
}
