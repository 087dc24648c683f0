import type { FastifyRequest } from 'fastify'
import { Type } from 'typebox'
import { Problem } from '../../plugins/platform/errors.ts'
import { parseBearer } from '../http/bearer.ts'
import { routes } from '../http/scope.ts'
import { FORM } from './protocol.ts'
import { config, OAuthError, Text, USER_CLAIMS } from './schemas.ts'

const schema = {
  summary: 'The claims of the granted scopes, checked live. It takes an application’s access token.',
  response: { 200: Type.Object(USER_CLAIMS), default: OAuthError },
}

export default routes((app) => {
  async function userinfo({ headers }: FastifyRequest, inBody?: string): Promise<object> {
    if (inBody && headers.authorization)
      throw new Problem('invalid_request', { detail: 'Send the token in the header or in the body, not in both.' })
    const live = await app.applicationTokens.check(inBody ?? parseBearer(headers.authorization)?.token ?? '')
    if (!live) throw new Problem('invalid_token')
    if (!live.claims.scope?.split(' ').includes('openid'))
      throw new Problem('forbidden', { detail: 'This needs the openid scope.' })
    return live.userinfo
  }

  app.get('/userinfo', { config, schema }, (request) => userinfo(request))
  app.post(
    '/userinfo',
    { config, schema: { ...schema, consumes: [FORM], body: Type.Object({ access_token: Text }) } },
    (request) => userinfo(request, request.body.access_token),
  )
})
