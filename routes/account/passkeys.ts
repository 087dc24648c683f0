import { Type } from 'typebox'
import { AddedPasskey, Credential, Empty, Proof, Uuid, WebauthnOptions } from '../http/schemas.ts'
import { routes } from '../http/scope.ts'

const config = { access: 'user' } as const
const params = Type.Object({ id: Uuid })
const Name = Type.String({ maxLength: 64, pattern: '\\S' })

export default routes((app) => {
  const { passkeyEnrolment: passkeys } = app
  const { caller } = app.callers

  app.post(
    '/passkeys/options',
    { config, schema: { summary: 'Begin to add a passkey.', body: Proof, response: { 200: WebauthnOptions } } },
    (request) => passkeys.begin(caller(request), request.body),
  )

  app.post(
    '/passkeys',
    {
      config,
      schema: {
        summary: 'Add the passkey that the browser made. It is named after the device unless you name it.',
        body: Type.Object({ credential: Credential, name: Type.Optional(Name) }),
        response: { 200: AddedPasskey },
      },
    },
    (request) => passkeys.add(caller(request), request.body),
  )

  app.patch(
    '/passkeys/:id',
    {
      config,
      schema: { summary: 'Rename a passkey.', params, body: Type.Object({ name: Name }), response: { 204: Empty } },
    },
    async (request, reply) =>
      reply.code(204).send(await passkeys.rename(caller(request), request.params.id, request.body.name)),
  )

  app.post(
    '/passkeys/:id/confirm',
    {
      config,
      schema: {
        summary: 'Vouch for a passkey that a password reset suspended.',
        params,
        body: Proof,
        response: { 204: Empty },
      },
    },
    async (request, reply) =>
      reply.code(204).send(await passkeys.confirm(caller(request), request.params.id, request.body)),
  )

  app.post(
    '/passkeys/:id/remove',
    {
      config,
      schema: {
        summary: 'Remove a passkey, and end the sessions that it began.',
        params,
        body: Proof,
        response: { 204: Empty },
      },
    },
    async (request, reply) =>
      reply.code(204).send(await passkeys.remove(caller(request), request.params.id, request.body)),
  )
})
