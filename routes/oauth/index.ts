import { routes } from '../http/scope.ts'
import introspection from './introspection.ts'
import protocol from './protocol.ts'
import publicClients from './public-clients.ts'
import token from './token.ts'
import userinfo from './userinfo.ts'

/** The endpoints that programs call. Those that a person's browser is sent to are in routes/oidc. */
export default routes(async (app) => {
  await app.register(protocol)
  app.register(introspection)
  app.register(async (scope) => {
    await scope.register(publicClients)
    scope.register(token).register(userinfo)
  })
})
