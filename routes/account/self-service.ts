import { Type } from 'typebox'
import {
  Email,
  Empty,
  LinkToken,
  NewPassword,
  NullableText,
  Password,
  Profile,
  Proof,
  Sessions,
  Uuid,
} from '../http/schemas.ts'
import { routes } from '../http/scope.ts'

const config = { access: 'user' } as const

const Text = Type.Optional(NullableText)

export default routes((app) => {
  const { selfService, emailChange } = app
  const { caller } = app.callers

  app.get(
    '/',
    { config, prefixTrailingSlash: 'no-slash', schema: { summary: 'Read your account.', response: { 200: Profile } } },
    (request) => app.profiles.read(caller(request)),
  )

  app.patch(
    '/',
    {
      config,
      prefixTrailingSlash: 'no-slash',
      schema: {
        summary: 'Edit your profile. A null clears a field.',
        body: Type.Object(
          { name: Text, givenName: Text, familyName: Text, locale: Text },
          { additionalProperties: false },
        ),
        response: { 200: Profile },
      },
    },
    (request) => app.profiles.update(caller(request), request.body),
  )

  app.post(
    '/email/confirm',
    {
      config,
      schema: {
        summary: 'Confirm your own new or unverified address with the mailed token. It needs no password.',
        body: Type.Object({ token: LinkToken }),
        response: { 204: Empty },
      },
    },
    async (request, reply) =>
      reply.code(204).send(await emailChange.confirmSignedIn(caller(request), request.body.token)),
  )

  app.delete(
    '/email',
    { config, schema: { summary: 'Cancel a pending change of address.', response: { 204: Empty } } },
    async (request, reply) => reply.code(204).send(await emailChange.cancel(caller(request))),
  )

  app.get(
    '/sessions',
    { config, schema: { summary: 'List your sessions.', response: { 200: Sessions } } },
    async (request) => {
      const { subject, authenticationId } = caller(request).principal
      return { sessions: await selfService.sessions(subject.id, authenticationId) }
    },
  )

  app.delete(
    '/sessions',
    { config, schema: { summary: 'End all of your other sessions.', response: { 204: Empty } } },
    async (request, reply) => reply.code(204).send(await selfService.endSessions(caller(request))),
  )

  app.delete(
    '/sessions/:id',
    {
      config,
      schema: { summary: 'End one of your sessions.', params: Type.Object({ id: Uuid }), response: { 204: Empty } },
    },
    async (request, reply) => reply.code(204).send(await selfService.endSessions(caller(request), request.params.id)),
  )

  app.post(
    '/password',
    {
      config,
      schema: {
        summary: 'Change your password. It ends your other sessions.',
        body: Type.Object({ currentPassword: Type.Optional(Password), newPassword: NewPassword }),
        response: { 204: Empty },
      },
    },
    async (request, reply) => reply.code(204).send(await selfService.changePassword(caller(request), request.body)),
  )

  app.post(
    '/email',
    {
      config,
      schema: {
        summary: 'Mail a confirmation link to a new address. The answer is the same whether or not it is taken.',
        body: Type.Object({ email: Email, ...Proof.properties }),
        response: { 202: Empty },
      },
    },
    async (request, reply) => reply.code(202).send(await emailChange.request(caller(request), request.body)),
  )

  app.post(
    '/verification-mail',
    {
      config,
      schema: {
        summary: 'Mail a verification link, if your address is not verified.',
        response: {
          202: Type.Object({
            sent: Type.Boolean({ description: 'False if it is verified, or has had its mails for the hour.' }),
          }),
        },
      },
    },
    async (request, reply) => reply.code(202).send({ sent: await emailChange.requestVerification(caller(request)) }),
  )

  app.post(
    '/delete',
    {
      config,
      schema: {
        summary: 'Delete your account, for good.',
        body: Proof,
        response: { 204: Empty },
      },
    },
    async (request, reply) => reply.code(204).send(await selfService.deleteAccount(caller(request), request.body)),
  )
})
