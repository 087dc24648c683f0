import { Type } from 'typebox'
import { DEVICE, Email, Empty, LinkToken, NewPassword, ReturnTo } from '../http/schemas.ts'
import { routes } from '../http/scope.ts'

const REDEMPTIONS = [
  ['/reset-password', 'resetPassword', 'Set a new password from a reset link. It ends every session.'],
  ['/set-password', 'setInitialPassword', 'Set the first password from an invitation.'],
] as const

export default routes((app) => {
  app.post(
    '/request-password-reset',
    {
      config: { access: 'public' },
      schema: {
        summary: 'Mail a reset link. The answer is the same whether or not the address is known.',
        body: Type.Object({ email: Email, returnTo: ReturnTo }),
        response: { 202: Empty },
      },
    },
    async (request, reply) =>
      reply.code(202).send(await app.recovery.requestReset(request.body, app.callers.origin(request))),
  )

  for (const [url, redeem, summary] of REDEMPTIONS) {
    app.post(
      url,
      {
        config: { access: 'public' },
        schema: {
          summary,
          body: Type.Object({ token: LinkToken, password: NewPassword, ...DEVICE }),
          response: { 204: Empty },
        },
      },
      (request, reply) => app.transport.redeem(request, reply, (origin) => app.recovery[redeem](request.body, origin)),
    )
  }
})
