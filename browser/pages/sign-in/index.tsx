import type { VNode } from 'preact'
import { Card, Field, Form, goTo, usePage } from '../kit/index.ts'

export default function SignIn(): VNode {
  const { t, link, returnTo } = usePage()
  return (
    <Card heading={t('common.signIn')}>
      <Form
        id="sign-in"
        submit={t('common.signIn')}
        onSubmit={async (value, client) => {
          await client.login(value('email'), value('password'))
          goTo(returnTo ?? link('account'))
        }}
      >
        <Field kind="email" label={t('common.email')} />
        <Field kind="password" label={t('common.password')} />
      </Form>
    </Card>
  )
}
