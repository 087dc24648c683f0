import type { FastifyReply } from 'fastify'
import { type Static, Type } from 'typebox'
import type { RequestOrigin } from '../../plugins/platform/request-origin.ts'
import type { Tokens } from '../../plugins/sessions/gate.ts'
import { Code, Credential, DEVICE, Email, Password, TokenResponse, WebauthnOptions } from '../http/schemas.ts'
import { routes } from '../http/scope.ts'
import type { DeviceRequest } from '../http/transport.ts'

const config = { access: 'public' } as const
const response = { 200: TokenResponse }

export default routes((app) => {
  async function signIn(
    request: DeviceRequest,
    reply: FastifyReply,
    method: (origin: RequestOrigin) => Promise<Tokens>,
  ): Promise<Static<typeof TokenResponse>> {
    const way = app.transport.choose(request)
    const origin = app.transport.originOf(request, way)
    const tokens = await method(origin)
    // The new cookie overwrites the old one. End the old session now, because this browser could no longer log out of
    // it.
    const replaced = way === 'cookie' ? app.transport.read(request, undefined).token : undefined
    if (replaced) await app.refresh.logout(replaced, origin)
    return app.transport.deliver(reply, way, tokens)
  }

  app.post(
    '/login',
    {
      config,
      schema: {
        summary: 'Sign in with a password. With TOTP on, the answer is 403 `second_factor_required` and a `challenge`.',
        body: Type.Object({ email: Email, password: Password, ...DEVICE }),
        response,
      },
    },
    (request, reply) => signIn(request, reply, (origin) => app.passwordLogin.login(request.body, origin)),
  )

  app.post(
    '/second-factor',
    {
      config,
      schema: {
        summary: 'Finish a login with a code.',
        body: Type.Object({ challenge: Type.String(), code: Code, ...DEVICE }),
        response,
      },
    },
    (request, reply) => signIn(request, reply, (origin) => app.secondStep.answer(request.body, origin)),
  )

  app.post(
    '/passkey/options',
    { config, schema: { summary: 'Begin a sign-in with a passkey.', response: { 200: WebauthnOptions } } },
    () => app.webauthn.requestOptions(),
  )

  app.post(
    '/passkey',
    {
      config,
      schema: {
        summary: 'Sign in with a passkey.',
        body: Type.Object({
          credential: Credential,
          subjectId: Type.Optional(Type.String({ description: 'Refuse a passkey of any other account.' })),
          ...DEVICE,
        }),
        response,
      },
    },
    (request, reply) => signIn(request, reply, (origin) => app.passkeyLogin.login(request.body, origin)),
  )
})
