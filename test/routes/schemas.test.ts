import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import fastJson from 'fast-json-stringify'
import t from 'tap'
import { Compile } from 'typebox/compile'
import { CLIENT_TYPES } from '../../scripts/client-types.ts'
import { startApp } from '../support/app.ts'
import { ROOT } from '../support/process.ts'

// The server compiles a schema only when a request first needs it, so a start does not show that one is broken.
t.test('every schema of every route compiles', async (t) => {
  const routes = []
  await startApp(t, { prepare: (app) => app.addHook('onRoute', (route) => void routes.push(route)) })
  for (const { method, url, schema = {} } of routes.filter(({ method }) => method !== 'HEAD')) {
    for (const part of ['params', 'querystring', 'headers', 'body'].filter((part) => schema[part])) {
      t.doesNotThrow(() => Compile(schema[part]), `${method} ${url}: the validator of ${part}`)
    }
    for (const [status, response] of Object.entries(schema.response ?? {})) {
      for (const variant of Object.values(response.content ?? [{ schema: response }])) {
        t.doesNotThrow(() => fastJson(variant.schema), `${method} ${url}: the serializer of ${status}`)
      }
    }
  }
  t.ok(t.counts.total > 80, 'the routes were found')
})

t.test('the types of the browser client match the route schemas', async (t) => {
  t.equal(readFileSync(join(ROOT, 'browser/client/api.ts'), 'utf8'), CLIENT_TYPES, 'if not, run `npm run client-types`')
})
