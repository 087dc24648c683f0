import { Type } from 'typebox'
import {
  Code,
  Credential,
  DEVICE,
  NewPassword,
  RecoveryCodes,
  ReturnTo,
  TokenResponse,
  TotpSetup,
  WebauthnOptions,
} from '../http/schemas.ts'
import { routes } from '../http/scope.ts'

const config = { access: 'public' } as const
const challenge = Type.String({ description: 'From the 403 that asked for this step.' })
const response = { 200: TokenResponse }

/** The steps that an operator can demand before a session begins. */
export default routes((app) => {
  const { factorSetup, callers } = app
  const { signIn } = app.transport

  app.post(
    '/new-password',
    {
      config,
      schema: {
        summary: 'Answer `password_change_required`.',
        body: Type.Object({ challenge, newPassword: NewPassword, ...DEVICE }),
        response,
      },
    },
    (request, reply) => signIn(request, reply, (origin) => app.newPassword(request.body, origin)),
  )

  app.post(
    '/setup/verification-mail',
    {
      config,
      schema: {
        summary: 'Answer `email_not_verified`: mail a link. Sign in again once it is used.',
        body: Type.Object({ challenge, returnTo: ReturnTo }),
        response: { 202: Type.Object({ sent: Type.Boolean() }) },
      },
    },
    async (request, reply) =>
      reply.code(202).send({ sent: await factorSetup.requestVerification(request.body, callers.origin(request)) }),
  )

  app.post(
    '/setup/totp',
    {
      config,
      schema: {
        summary: 'Answer `second_factor_setup_required` with an authenticator app.',
        body: Type.Object({ challenge }),
        response: { 200: TotpSetup },
      },
    },
    (request) => factorSetup.beginTotp(request.body.challenge, callers.origin(request)),
  )

  app.post(
    '/setup/totp/confirm',
    {
      config,
      schema: {
        summary: 'Turn the app on with a first code, and sign in.',
        body: Type.Object({ challenge, code: Code, ...DEVICE }),
        response: { 200: Type.Object({ ...TokenResponse.properties, ...RecoveryCodes.properties }) },
      },
    },
    async (request, reply) => {
      let recoveryCodes: string[] = []
      const tokens = await signIn(request, reply, async (origin) => {
        const done = await factorSetup.confirmTotp(request.body, origin)
        recoveryCodes = done.recoveryCodes
        return done
      })
      return { ...tokens, recoveryCodes }
    },
  )

  app.post(
    '/setup/passkey/options',
    {
      config,
      schema: {
        summary: 'Answer `second_factor_setup_required` with a passkey.',
        body: Type.Object({ challenge }),
        response: { 200: WebauthnOptions },
      },
    },
    (request) => factorSetup.passkeyOptions(request.body.challenge),
  )

  app.post(
    '/setup/passkey',
    {
      config,
      schema: {
        summary: 'Add the passkey that the browser made, and sign in.',
        body: Type.Object({
          challenge,
          credential: Credential,
          name: Type.Optional(Type.String({ maxLength: 64 })),
          ...DEVICE,
        }),
        response,
      },
    },
    (request, reply) => signIn(request, reply, (origin) => factorSetup.addPasskey(request.body, origin)),
  )
})
