import { execFileSync, spawnSync } from 'node:child_process'
import { generateKeyPairSync } from 'node:crypto'
import { decodeProtectedHeader, SignJWT, UnsecuredJWT } from 'jose'
import t from 'tap'
import { claimsOf, ORIGIN, SECRETS, startApp } from '../support/app.ts'
import { needsPostgres } from '../support/programs.ts'

const k = await startApp(t)
const user = await k.signUp()
const PYTHON = ['/usr/bin/python3', 'python3'].find(
  (python) => spawnSync(python, ['-c', 'import jwt, cryptography']).status === 0,
)

t.test('a token says who, how and until when, and the session check agrees', async (t) => {
  const { accessToken } = await k.signIn(user)
  const claims = claimsOf(accessToken)
  t.match(decodeProtectedHeader(accessToken), { alg: 'EdDSA', typ: 'at+jwt' })
  t.hasStrict(claims, {
    iss: ORIGIN,
    aud: ORIGIN,
    sub: user.id,
    exp: claims.iat + 900,
    amr: ['pwd'],
    assurance: 'single_factor',
    email: user.email,
    email_verified: true,
  })
  const response = await k.session(accessToken)
  t.strictSame(response.json(), {
    subject: { type: 'user', id: user.id },
    provider: 'password',
    assurance: 'single_factor',
    authenticationId: claims.sid,
    authenticatedAt: new Date(claims.auth_time * 1000).toISOString(),
    expiresAt: new Date(claims.exp * 1000).toISOString(),
    ...{ email: user.email, emailVerified: true, username: null, name: null, roles: [], groups: [] },
  })
  t.hasStrict(response.headers, {
    'x-auth-subject': user.id,
    'x-auth-subject-type': 'user',
    'x-auth-provider': 'password',
    'x-auth-assurance': 'single_factor',
  })
  t.equal((await k.session(accessToken, '?assurance=multi_factor')).statusCode, 403)
  t.equal((await k.session(accessToken, '?allow=service,legacy')).statusCode, 403)
  t.equal((await k.session(accessToken, '?allow=user,service')).statusCode, 200)
})

t.test(
  'PyJWT verifies a token from the JWKS alone, and derives the same key',
  { skip: !PYTHON && 'needs python3-jwt' },
  async (t) => {
    const program = `
import base64, hashlib, json, sys, jwt
from cryptography.hazmat.primitives import serialization as s
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
jwks, token, issuer, secret = sys.argv[1:]
kid = jwt.get_unverified_header(token)["kid"]
key = next(key for key in jwt.PyJWKSet.from_json(jwks).keys if key.key_id == kid)
claims = jwt.decode(token, key.key, algorithms=["EdDSA"], audience=issuer, issuer=issuer)
text = lambda raw: base64.urlsafe_b64encode(raw).decode().rstrip("=")
seed = hashlib.scrypt(secret.encode(), salt=b"brabo-auth-jwt-seed", n=16384, r=8, p=1, dklen=32)
x = text(Ed25519PrivateKey.from_private_bytes(seed).public_key().public_bytes(s.Encoding.Raw, s.PublicFormat.Raw))
print(claims["sub"], x, text(hashlib.sha256(('{"crv":"Ed25519","kty":"OKP","x":"%s"}' % x).encode()).digest()), end="")`
    const jwks = await k.get('/.well-known/jwks.json')
    const { accessToken } = await k.signIn(user)
    const output = execFileSync(PYTHON, ['-c', program, jwks.body, accessToken, ORIGIN, SECRETS.authJwtSecret])
    const [sub, x, kid] = String(output).split(' ')
    t.equal(sub, user.id)
    t.strictSame(jwks.json(), { keys: [{ kty: 'OKP', crv: 'Ed25519', alg: 'EdDSA', use: 'sig', x, kid }] })
  },
)

t.test('a forged, altered, foreign or expired token is refused', async (t) => {
  const { accessToken, refreshToken } = await k.signIn(user)
  const [claims, header] = [claimsOf(accessToken), decodeProtectedHeader(accessToken)]
  const [head, , signature] = accessToken.split('.')
  const publicKey = Buffer.from(k.app.accessTokens.jwks().keys[0].x, 'base64url')
  t.equal((await k.session(accessToken)).statusCode, 200)
  const forgeries = [
    new UnsecuredJWT(claims).encode(),
    await new SignJWT(claims).setProtectedHeader({ ...header, alg: 'HS256' }).sign(publicKey),
    await new SignJWT(claims).setProtectedHeader(header).sign(generateKeyPairSync('ed25519').privateKey),
    `${head}.${Buffer.from(JSON.stringify({ ...claims, sub: 'another' })).toString('base64url')}.${signature}`,
    await k.app.accessTokens.sign({ ...claims, aud: 'another' }, 900),
    await k.app.accessTokens.sign({ ...claims, iss: 'another' }, 900),
    refreshToken,
  ]
  for (const token of forgeries) {
    t.match(await k.session(token), {
      statusCode: 401,
      headers: { 'www-authenticate': 'Bearer error="invalid_token"' },
    })
  }
  t.capture(Date, 'now', () => claims.exp * 1000)
  t.equal((await k.session(accessToken)).statusCode, 401, 'a remembered signature does not outlast the token')
})

t.test('a refusal carries the challenge of RFC 6750 that fits it', async (t) => {
  const challenge = async (url, authorization) =>
    (await k.app.inject({ url, headers: authorization ? { authorization } : {} })).headers['www-authenticate']
  const bearer = `Bearer ${(await k.signIn(user)).accessToken}`
  t.equal(await challenge('/auth/session'), 'Bearer realm="keyturn"')
  t.equal(await challenge('/auth/session', 'Basic YTpi'), 'Bearer realm="keyturn"')
  t.equal((await k.refresh('unknown')).headers['www-authenticate'], 'Bearer realm="keyturn"')
  t.equal(
    (await k.session(`${(await k.signIn(await k.signUp())).accessToken}==`)).statusCode,
    401,
    'a token has one spelling',
  )
  t.equal(await challenge('/auth/session', bearer), undefined)
  for (const url of ['/admin/users', '/auth/session?assurance=multi_factor']) {
    t.equal(await challenge(url, bearer), 'Bearer error="insufficient_scope"')
  }
})

t.test('neighbouring steps of a key change accept each other’s tokens', needsPostgres, async (t) => {
  const [old, next] = [SECRETS.authJwtSecret, 'the next signing secret, just as long']
  const steps = [
    k,
    await startApp(t, { beside: k, authJwtSecret: old, authJwtSecretPrevious: next }),
    await startApp(t, { beside: k, authJwtSecret: next, authJwtSecretPrevious: old }),
    await startApp(t, { beside: k, authJwtSecret: next }),
  ]
  const accepted = []
  for (const signer of steps) {
    const { accessToken } = await signer.signIn(user)
    accepted.push(await Promise.all(steps.map(async (step) => (await step.session(accessToken)).statusCode)))
  }
  const [byOld, byNext] = [
    [200, 200, 200, 401],
    [401, 200, 200, 200],
  ]
  t.same(accepted, [byOld, byOld, byNext, byNext])
  t.equal((await steps[1].get('/.well-known/jwks.json')).json().keys.length, 2)
  t.ok(steps[1].logs.some((line) => line.level === 40 && /AUTH_JWT_SECRET_PREVIOUS/.test(line.msg)))
})

t.test(
  'another pepper ends refresh tokens and links, loses nothing else, and is reported',
  needsPostgres,
  async (t) => {
    const { refreshToken } = await k.signIn(user)
    const token = await k.resetToken(user.email)
    await k.app.housekeeping.checkPepper()
    const other = await startApp(t, { beside: k, authTokenPepper: 'a different pepper of the same length' })
    t.equal((await other.refresh(refreshToken)).statusCode, 401)
    t.equal((await other.post('/auth/reset-password', { token, password: user.password })).statusCode, 400)
    t.equal((await other.login(user)).statusCode, 200)
    const complains = (replica) => replica.logs.some((line) => line.level === 50 && /AUTH_TOKEN_PEPPER/.test(line.msg))
    t.notOk(complains(k))
    for (const replica of [other, k]) {
      await replica.app.housekeeping.checkPepper()
      t.ok(complains(replica))
    }
  },
)
