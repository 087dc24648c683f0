import type { VNode } from 'preact'
import { useEffect, useState } from 'preact/hooks'
import type { Client, Link } from '../../client.ts'
import { useHistoryState } from '../kit/history-state.ts'
import { Card, explain, type Failure, Field, Form, recall, remember, useAction, usePage } from '../kit/index.ts'
import { Dead, Done } from './endings.tsx'
import { LinkForm } from './link-form.tsx'
import { WAITING_LINK } from './own-address.tsx'
import { needsSession, PURPOSES, type Purpose } from './purposes.ts'

const isDead = ({ code, field }: Failure = {}): boolean => code === 'invalid_link' || field === 'token'

/** People paste the code with spaces and line breaks in it, or paste the whole link. */
const tokenIn = (pasted: string): string => pasted.replace(/\s/g, '').replace(/^.*token=/, '')

function setFragment(fragment: string): void {
  history.replaceState(history.state, '', location.pathname + location.search + fragment)
}

/** The token stays in the address until it is spent, so that a reload does not lose it. */
const keepInAddress = (token: string): void => setFragment(`#${new URLSearchParams({ token })}`)

/**
 * Where a mailed link lands. Opening it spends nothing: mail scanners open every link, and some run its scripts.
 * `purpose` is what the path suggests. Once the server has read the token, its word counts instead.
 */
export default function LinkPage({ purpose }: { purpose: Purpose }): VNode {
  const page = usePage()
  const { t, link: pageLink } = page
  const opening = useAction()
  /** Null if the address has none, as when a mail gateway has stripped the fragment. */
  const [token, setToken] = useState<string | null | undefined>(undefined)
  const [link, setLink] = useState<Link | undefined>(undefined)
  const [spent, setSpent] = useHistoryState<Link>()

  async function open(client: Client, given: string): Promise<void> {
    const found = await client.link(given)
    if (needsSession(found)) await client.restore()
    keepInAddress(given)
    setToken(given)
    setLink(found)
  }

  useEffect(() => {
    // A second link opened in this tab differs only in its fragment, which loads nothing.
    addEventListener('hashchange', () => location.reload())
    const given = new URLSearchParams(location.hash.slice(1)).get('token') || recall<string>(WAITING_LINK) || null
    remember(WAITING_LINK)
    if (given) keepInAddress(given)
    setToken(given)
    if (given) void opening.run((client) => open(client, given))
  }, [])

  if (spent && !token) return <Done link={spent} />
  if (token && link) {
    const finish = (): void => {
      setFragment('')
      setToken(null)
      setSpent(link)
    }
    return <LinkForm token={token} link={link} onDone={finish} />
  }
  const { failure } = opening
  // A pasted code that is unknown may be mistyped, so its form stays.
  if (failure?.reason === 'used' || (token && isDead(failure))) {
    return <Dead purpose={purpose} used={failure?.reason === 'used'} />
  }
  if (token === null) {
    return (
      <Card heading={t('entry.link.paste.heading')} lead={t('entry.link.paste.lead')} symbol="mail">
        <Form
          action={opening}
          submit={t('common.continue')}
          onSubmit={(value, client) => open(client, tokenIn(value('token')))}
          explain={(refusal) => (isDead(refusal) ? t('entry.link.paste.unknown') : undefined)}
        >
          <Field kind="text" name="token" label={t('entry.link.paste.label')} />
        </Form>
        <p class="other ways">
          {purpose !== 'email_change' && <a href={pageLink('forgot')}>{t('entry.link.renew')}</a>}
          <a href={pageLink('sign-in')}>{t('common.backToSignIn')}</a>
        </p>
      </Card>
    )
  }
  if (failure) {
    return (
      <Card heading={t('entry.link.unchecked')} lead={explain(page, failure)} symbol="notice">
        <Form submit={t('common.tryAgain')} onSubmit={() => location.reload()} />
      </Card>
    )
  }
  return <Card heading={t(`${PURPOSES[purpose].words}.heading`)} lead={t('entry.link.checking')} />
}
