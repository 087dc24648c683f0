import fastJson from 'fast-json-stringify'
import fp from 'fastify-plugin'

/** Sets the serializer and the common headers of every response, independently of a hosting app's. */
export default fp(
  async (app) => {
    // Only the fields that a response schema names are sent. Each schema is compiled at its first use, which keeps the
    // start quick; a test checks that they all compile.
    app.setSerializerCompiler(({ schema }) => {
      let stringify: ((data: unknown) => string) | undefined
      return (data) => {
        stringify ??= fastJson(schema as fastJson.Schema)
        return stringify(data)
      }
    })
    app.addHook('onRequest', (_request, reply, done) => {
      reply.header('cache-control', 'no-store').header('x-content-type-options', 'nosniff')
      done()
    })
  },
  { name: 'keyturn-output' },
)
