import { Type } from 'typebox'
import { routes } from './http/scope.ts'

const config = { access: 'public', rateLimit: false } as const
const response = { 200: Type.Object({ status: Type.Literal('ok') }, { description: 'All is well.' }) }
const OK = { status: 'ok' } as const

export default routes((app) => {
  // The liveness probe does not ask the database: restarting every replica would not end a database outage.
  app.get('/healthz', { config, schema: { summary: 'Liveness: the process answers.', response } }, () => OK)

  app.get('/readyz', { config, schema: { summary: 'Readiness: the database takes writes.', response } }, async () => {
    await app.db.ping()
    return OK
  })
})
