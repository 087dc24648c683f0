import { Type } from 'typebox'
import { Email, Factors, NullableText, SessionList } from '../http/schemas.ts'
import { routes } from '../http/scope.ts'
import { Binding, Event, Mail, PAGING, USER, VERSION } from './schemas.ts'

const config = { access: 'admin' } as const
const User = Type.Object(USER, { description: 'The user.' })
const params = Type.Object({ user: Type.String({ description: 'An id or an address.' }) })

const Report = Type.Object({
  ...USER,
  password: Type.String({ description: '`own`, `none`, or the kind of an imported hash.' }),
  obstacles: Type.Array(Type.Object({ code: Type.String(), detail: Type.String() }), {
    description: 'Why this person cannot log in.',
  }),
  factors: Factors,
  bindings: Type.Array(Binding),
  sessions: SessionList,
  unsentMail: Type.Array(Mail),
  recentEvents: Type.Array(Event),
})

const ACTIONS = [
  ['disable', 'Stop every way of signing in, and end all sessions.'],
  ['enable', 'Undo a disable. It revives no session.'],
  ['clear-factors', 'Remove TOTP, the recovery codes and every passkey.'],
  ['logout', 'End all sessions.'],
  ['delete', 'Erase the personal data and retire the id, for good.'],
] as const

export default routes((app) => {
  const { userAdmin, callers } = app

  app.get(
    '/users',
    {
      config,
      schema: {
        summary: 'List and search users.',
        querystring: Type.Object({
          search: Type.Optional(Type.String({ description: 'The start of an address, or `@domain`.' })),
          disabled: Type.Optional(Type.Boolean({ description: 'Only disabled users.' })),
          ...PAGING,
        }),
        response: { 200: Type.Object({ users: Type.Array(User), next: NullableText }) },
      },
    },
    (request) => userAdmin.list(request.query),
  )

  app.post(
    '/users',
    {
      config,
      schema: {
        summary: 'Mail a first-password link, to a new user or again to one who has no password.',
        body: Type.Object({ email: Email }),
        response: { 200: User },
      },
    },
    (request) => userAdmin.invite(request.body.email, callers.actor(request)),
  )

  app.get(
    '/users/:user',
    { config, schema: { summary: 'Show a user, and why they cannot log in.', params, response: { 200: Report } } },
    (request) => app.diagnosis.report(request.params.user),
  )

  app.post(
    '/users/:user/unlock',
    {
      config,
      schema: {
        summary: 'Forget the wrong passwords and codes, and name what still keeps the person out.',
        params,
        body: Type.Object(VERSION),
        response: { 200: Type.Object({ ...USER, obstacles: Report.properties.obstacles }) },
      },
    },
    (request) => app.diagnosis.unlock(request.params.user, callers.actor(request), request.body.version),
  )

  for (const [action, summary] of ACTIONS) {
    app.post(
      `/users/:user/${action}`,
      { config, schema: { summary, params, body: Type.Object(VERSION), response: { 200: User } } },
      (request) => userAdmin[action](request.params.user, callers.actor(request), request.body.version),
    )
  }
})
