// A Fastify app that hosts the built plugin and guards one route of its own.
import Fastify from 'fastify'
import keyturn from '../../dist/index.js'

const { env } = process
const app = Fastify()
await app.register(keyturn, {
  publicUrl: `http://localhost:${env.PORT}`,
  databaseUrl: env.DATABASE_URL,
  databaseTimeout: env.DATABASE_TIMEOUT,
  authJwtSecret: env.AUTH_JWT_SECRET,
  authTokenPepper: env.AUTH_TOKEN_PEPPER,
  authEncryptionKey: env.AUTH_ENCRYPTION_KEY,
  mailDir: env.MAIL_DIR,
  rateLimitPerMinute: env.RATE_LIMIT_PER_MINUTE,
})
app.get('/guarded', { onRequest: app.keyturn.guard() }, (request) => app.keyturn.principal(request))
await app.listen({ host: '127.0.0.1', port: Number(env.PORT) })
