import { Type } from 'typebox'
import { DEVICE, Email, Empty, LinkResponse, LinkToken, NewPassword, Password, ReturnTo } from '../http/schemas.ts'
import { routes } from '../http/scope.ts'

export default routes((app) => {
  app.post(
    '/register',
    {
      config: { access: 'public' },
      schema: {
        summary: 'Sign up. The answer is the same whether or not the address is taken.',
        body: Type.Object({ email: Email, password: NewPassword, returnTo: ReturnTo }),
        response: { 202: Empty },
      },
    },
    async (request, reply) =>
      reply.code(202).send(await app.registration.register(request.body, app.callers.origin(request))),
  )

  app.post(
    '/link',
    {
      config: { access: 'public' },
      schema: {
        summary: 'Read what a mailed link is for, and whether it still works. It spends nothing.',
        body: Type.Object({ token: LinkToken }),
        response: { 200: LinkResponse },
      },
    },
    (request) => app.linkPreview(request.body.token, app.callers.origin(request)),
  )

  app.post(
    '/verify-email',
    {
      config: { access: 'public' },
      schema: {
        summary: 'Verify an address, with the mailed token and either the password of that registration or a new one.',
        body: Type.Object({
          token: LinkToken,
          password: Type.Optional(Password),
          newPassword: Type.Optional(NewPassword),
          ...DEVICE,
        }),
        response: { 204: Empty },
      },
    },
    (request, reply) =>
      app.transport.redeem(request, reply, (origin) => app.registration.verifyEmail(request.body, origin)),
  )

  app.post(
    '/confirm-email',
    {
      config: { access: 'public' },
      schema: {
        summary: 'Move an account to a new address, with the token mailed there and the account’s password.',
        body: Type.Object({ token: LinkToken, password: Password }),
        response: { 204: Empty },
      },
    },
    async (request, reply) =>
      reply.code(204).send(await app.emailChange.confirm(request.body, app.callers.origin(request))),
  )
})
