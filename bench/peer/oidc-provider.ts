// oidc-provider on Node's bare HTTP server. `seed` as the argument creates its tables, and prints a refresh token for each user.
import { createServer } from 'node:http'
import Provider, { type Adapter, type AdapterPayload } from 'oidc-provider'
import pg from 'pg'

const { DATABASE_URL, PORT, PEER_KEY = '', PEER_CLIENT = '', PEER_USERS } = process.env
const [key, client] = [JSON.parse(PEER_KEY), JSON.parse(PEER_CLIENT)]
const RESOURCE = 'https://api.example.com'
const SCOPE = 'openid email offline_access'
const database = new pg.Pool({ connectionString: DATABASE_URL })

/** Named, so that Postgres plans each statement once for a connection. */
const first = async (name: string, text: string, ...values: unknown[]) =>
  (await database.query({ name, text, values })).rows[0]

const unused = () => Promise.reject(new Error('A refresh does not call this method of the adapter.'))
const adapter = (model: string): Adapter => ({
  upsert: (id: string, payload: AdapterPayload) =>
    first(
      'upsert',
      'insert into models values ($1, $2, $3) on conflict (model, id) do update set payload = $3',
      ...[model, id, payload],
    ),
  find: async (id: string) =>
    (await first('find', 'select payload from models where model = $1 and id = $2', model, id))?.payload,
  ...{ findByUid: unused, findByUserCode: unused, consume: unused, destroy: unused, revokeByGrantId: unused },
})

const provider = new Provider(`http://127.0.0.1:${PORT}`, {
  adapter,
  jwks: { keys: [key] },
  clients: [{ ...client, id_token_signed_response_alg: key.alg }],
  claims: { openid: ['sub'], email: ['email', 'email_verified'] },
  rotateRefreshToken: false,
  ttl: { AccessToken: 900, IdToken: 900, Grant: 86_400, RefreshToken: 86_400 },
  async findAccount(_context, accountId) {
    const user = await first('user', 'select email from users where id = $1', accountId)
    return user && { accountId, claims: () => ({ sub: accountId, email: user.email, email_verified: true }) }
  },
  features: {
    devInteractions: { enabled: false },
    // Only an access token for a resource is a JWT.
    resourceIndicators: {
      useGrantedResource: () => true,
      getResourceServerInfo: () => ({ scope: 'email', accessTokenFormat: 'jwt', jwt: { sign: { alg: key.alg } } }),
    },
  },
})

if (process.argv[2] === 'seed') {
  await database.query(`
    create table models (model text, id text, payload jsonb, primary key (model, id));
    create table users (id text primary key, email text);
    insert into users select n, 'user' || n || '@example.com' from generate_series(1, ${Number(PEER_USERS)}) n`)
  const registered = await provider.Client.find(client.client_id)
  if (!registered) throw new Error('The client is not registered.')
  const tokens: string[] = []
  for (const { id: accountId } of (await database.query('select id from users')).rows) {
    const grant = new provider.Grant({ accountId, clientId: client.client_id })
    grant.addOIDCScope(SCOPE)
    grant.addResourceScope(RESOURCE, 'email')
    const granted = { accountId, client: registered, grantId: await grant.save(), gty: 'authorization_code' }
    tokens.push(await new provider.RefreshToken({ ...granted, scope: SCOPE, resource: RESOURCE }).save())
  }
  await database.query('analyze')
  await database.end()
  console.log(JSON.stringify(tokens))
} else {
  createServer(provider.callback()).listen(Number(PORT), '127.0.0.1')
}
