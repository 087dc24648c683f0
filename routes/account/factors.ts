import { Type } from 'typebox'
import { Code, Empty, Factors, Proof, RecoveryCodes, TotpSetup } from '../http/schemas.ts'
import { routes } from '../http/scope.ts'

const config = { access: 'user' } as const

export default routes((app) => {
  const { totpEnrolment } = app
  const { caller } = app.callers

  app.get(
    '/factors',
    { config, schema: { summary: 'List your second factors.', response: { 200: Factors } } },
    (request) => app.factors.summary(caller(request).principal.subject.id),
  )

  app.post(
    '/totp',
    {
      config,
      schema: {
        summary: 'Begin to set up an authenticator app.',
        body: Proof,
        response: { 200: TotpSetup },
      },
    },
    (request) => totpEnrolment.begin(caller(request), request.body),
  )

  app.post(
    '/totp/confirm',
    {
      config,
      schema: {
        summary: 'Turn it on with a first code.',
        body: Type.Object({ code: Code }),
        response: { 200: RecoveryCodes },
      },
    },
    async (request) => ({ recoveryCodes: await totpEnrolment.confirm(caller(request), request.body.code) }),
  )

  app.post(
    '/totp/remove',
    { config, schema: { summary: 'Turn it off, and void the recovery codes.', body: Proof, response: { 204: Empty } } },
    async (request, reply) => reply.code(204).send(await totpEnrolment.remove(caller(request), request.body)),
  )

  app.post(
    '/recovery-codes',
    { config, schema: { summary: 'Replace your recovery codes.', body: Proof, response: { 200: RecoveryCodes } } },
    async (request) => ({ recoveryCodes: await totpEnrolment.replaceRecoveryCodes(caller(request), request.body) }),
  )
})
