import fc from 'fast-check'
import t from 'tap'
import { serviceToken } from '../support/admin.ts'
import { newEmail, PASSWORD, startApp } from '../support/app.ts'
import { useCheapHasher } from '../support/cheap-hasher.ts'

const k = await startApp(t)
useCheapHasher(k)
const { paths } = (await k.get('/openapi.json')).json()
const { token: adminToken } = await serviceToken(k, ['admin'])
const other = await k.signUp()
const service = await serviceToken(k, ['reports'])

/** For each operation. Raise it for a longer search. */
const RUNS = Number(process.env.FUZZ_RUNS ?? 40)

const AWKWARD = [
  '',
  ' ',
  '\0',
  '\ud800',
  '%',
  "'",
  '\\',
  '..',
  '__proto__',
  'constructor',
  '-1',
  '1e400',
  '0000-00-00',
  '999999d',
  'é'.repeat(3000),
  '@',
  'urn:uuid:0',
]
const junk = fc.oneof(
  fc.constantFrom(...AWKWARD, null, 2 ** 31, 2 ** 53, -1, 0.5, true, [], {}),
  fc.jsonValue({ maxDepth: 2 }),
  fc.string({ unit: 'binary' }),
)

/** Values that get past the first checks, by the name of their field. */
const KNOWN = {
  email: [other.email, newEmail()],
  password: [PASSWORD],
  currentPassword: [PASSWORD],
  newPassword: [PASSWORD],
  user: [other.id, other.email, 'usr_legacy_primary'],
  subject: [other.id, other.email],
  provider: ['password'],
  providerSubject: [other.id],
  code: ['123456', 'a'.repeat(24)],
  kind: ['logout'],
  since: ['2h', '2020-01-01'],
  until: ['2h', '2030-01-01T00:00Z'],
  grant_type: ['client_credentials'],
  client_id: [service.clientId],
}

function valid(schema, name) {
  if (KNOWN[name]) return fc.constantFrom(...KNOWN[name])
  if (schema.enum) return fc.constantFrom(...schema.enum)
  if (schema.format === 'uuid') return fc.uuid()
  if (schema.type === 'integer') return fc.integer({ min: schema.minimum ?? 0, max: schema.maximum ?? 3 })
  if (schema.type === 'boolean') return fc.boolean()
  if (schema.type === 'array') return fc.array(valid(schema.items), { maxLength: 3 })
  if (schema.type !== 'object')
    return fc.oneof(fc.string({ minLength: schema.minLength }), fc.constant(service.clientId))
  const fields = Object.entries(schema.properties ?? {}).map(([field, inner]) => [field, valid(inner, field)])
  return fc.record(Object.fromEntries(fields), { requiredKeys: schema.required ?? [] })
}

/** As the schema asks or, half the time, with one field spoilt. */
function perhapsMutated(schema) {
  const fields = Object.keys(schema.properties ?? {})
  const mutation = fc.tuple(fc.constantFrom('extra', ...fields), junk).map((entry) => Object.fromEntries([entry]))
  return fc.tuple(valid(schema), fc.oneof(fc.constant({}), mutation)).map(([good, bad]) => ({ ...good, ...bad }))
}

function parameters(operation, place) {
  const found = (operation.parameters ?? []).filter((parameter) => parameter.in === place)
  const properties = Object.fromEntries(found.map(({ name, schema }) => [name, schema]))
  return { type: 'object', properties, required: found.filter(({ required }) => required).map(({ name }) => name) }
}

const asText = (value) => (typeof value === 'string' ? value.toWellFormed() : JSON.stringify(value))
const asForm = (fields) =>
  String(new URLSearchParams(Object.entries(fields).map(([name, value]) => [name, asText(value)])))

t.test('requests made from the OpenAPI document, valid and mutated, never get a 5xx', async (t) => {
  t.setTimeout(240_000)
  const seen = {}
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, operation] of Object.entries(methods)) {
      const token =
        path.startsWith('/admin') || path.startsWith('/oauth/intro')
          ? adminToken
          : (await k.signIn(await k.signUp())).accessToken
      const [type, content] = Object.entries(operation.requestBody?.content ?? {})[0] ?? []
      const parts = [
        parameters(operation, 'path'),
        parameters(operation, 'query'),
        content?.schema ?? { type: 'object' },
      ]
      const property = fc.asyncProperty(...parts.map(perhapsMutated), async (params, query, body) => {
        const url = `${path.replace(/{(\w+)}/g, (_, name) => encodeURIComponent(asText(params[name])))}?${asForm(query)}`
        const payload = type && (type.endsWith('json') ? JSON.stringify(body) : asForm(body))
        const { statusCode } = await k.request(method, url, payload, {
          token,
          headers: type && { 'content-type': type },
        })
        seen[statusCode] = (seen[statusCode] ?? 0) + 1
        return statusCode < 500
      })
      await t.resolves(fc.assert(property, { seed: 1, numRuns: RUNS }), `${method} ${path}`)
    }
  }
  t.ok(
    [200, 202, 204, 400, 401, 404, 409].every((status) => seen[status] > 10),
    `they reach the flows: ${JSON.stringify(seen)}`,
  )
})
