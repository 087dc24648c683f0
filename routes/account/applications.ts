import { Type } from 'typebox'
import { Problem } from '../../plugins/platform/errors.ts'
import { DevicePreview, Empty, UserApplications } from '../http/schemas.ts'
import { routes } from '../http/scope.ts'

const config = { access: 'user' } as const
const params = Type.Object({ id: Type.String({ description: 'The client id.' }) })
const userCode = Type.String({ description: 'As the device shows it. Case, spaces and hyphens do not count.' })

export default routes((app) => {
  const { userApplications, deviceFlow } = app
  const { caller } = app.callers

  app.get(
    '/applications',
    {
      config,
      schema: {
        summary: 'List the applications that you have allowed or are signed in to.',
        response: { 200: UserApplications },
      },
    },
    async (request) => ({ applications: await userApplications.list(caller(request).principal.subject.id) }),
  )

  app.delete(
    '/applications/:id',
    {
      config,
      schema: {
        summary: 'Sign out of an application everywhere, and withdraw your consent.',
        params,
        response: { 204: Empty },
      },
    },
    async (request, reply) => reply.code(204).send(await userApplications.end(caller(request), request.params.id)),
  )

  app.post(
    '/applications/:id/consent',
    {
      config,
      schema: {
        summary: 'Allow an application these scopes.',
        params,
        body: Type.Object({ scope: Type.String() }),
        response: { 204: Empty },
      },
    },
    async (request, reply) =>
      reply.code(204).send(await userApplications.consent(caller(request), request.params.id, request.body.scope)),
  )

  app.post(
    '/device/preview',
    {
      config,
      schema: {
        summary: 'See which application a device’s code is for.',
        body: Type.Object({ userCode }),
        response: { 200: DevicePreview },
      },
    },
    (request) => deviceFlow.preview(caller(request), request.body.userCode),
  )

  app.post(
    '/device',
    {
      config,
      schema: {
        summary: 'Approve or deny a device.',
        body: Type.Object({ userCode, approve: Type.Boolean() }),
        response: { 204: Empty },
      },
    },
    async (request, reply) => {
      const { userCode, approve } = request.body
      const user = caller(request)
      // Every service sees the access token. It must not be enough to begin a session that outlasts it.
      if (approve && app.transport.ssoSession(request) !== user.principal.authenticationId)
        throw new Problem('forbidden', { detail: 'Approve a device in the browser that is signed in, at /ui/device.' })
      return reply.code(204).send(await deviceFlow.answer(user, userCode, approve))
    },
  )
})
