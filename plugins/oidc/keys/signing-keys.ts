import { generateKeyPair } from 'node:crypto'
import { promisify } from 'node:util'
import { calculateJwkThumbprint } from 'jose/jwk/thumbprint'
import { decorator, type With } from '../../platform/decorator.ts'
import type { Actor } from '../../platform/request-origin.ts'
import type { Algorithm } from '../applications/application-store.ts'
import { keyContext, type NewKey, type StoredKey } from './key-store.ts'

declare module '../../platform/decorator.ts' {
  interface Decorators {
    signingKeys: ReturnType<typeof createSigningKeys>
  }
}

const NEEDS = ['settings', 'metrics', 'db', 'keys', 'keyStore', 'applicationStore', 'audit'] as const

export interface KeyView extends Pick<StoredKey, 'kid' | 'alg' | 'signsFrom' | 'expiresAt'> {
  /** All are published. A `next` key does not sign yet, and a `retired` one no longer does. */
  state: 'next' | 'signing' | 'retired'
}

/** Seconds for which a new key is published before it signs: twice as long as clients may cache the list. */
const NOTICE = 600

const generate = promisify(generateKeyPair)
const GENERATORS = {
  RS256: () => generate('rsa', { modulusLength: 2048 }),
  ES256: () => generate('ec', { namedCurve: 'P-256' }),
  EdDSA: () => generate('ed25519', {}),
}

/** Makes and replaces the keys that sign the tokens of applications. There are none until an application needs one. */
function createSigningKeys({ settings, metrics, db, keys, keyStore, applicationStore, audit }: With<typeof NEEDS>) {
  async function newKey(alg: Algorithm): Promise<NewKey> {
    const { publicKey, privateKey } = await GENERATORS[alg]()
    const publicJwk = publicKey.export({ format: 'jwk' }) as NewKey['publicJwk']
    const kid = await calculateJwkThumbprint(publicJwk)
    return {
      kid,
      alg,
      publicJwk,
      sealed: keys.seal(keyContext(kid), privateKey.export({ format: 'der', type: 'pkcs8' })),
    }
  }

  async function list(): Promise<KeyView[]> {
    const all = await keyStore.list(db.pool)
    return all.map(({ kid, alg, signsIn, signsFrom, expiresAt }) => {
      const signing = all.findLast((key) => key.alg === alg && key.signsIn <= 0)
      const state = signsIn > 0 ? 'next' : signing?.kid === kid ? 'signing' : 'retired'
      return { kid, alg, state, signsFrom, expiresAt }
    })
  }

  metrics?.gauge(
    'keyturn_signing_key_age_seconds',
    'How long the oldest key that signs for applications has done so.',
    async () => {
      const signing = (await list()).filter(({ state }) => state === 'signing')
      return Math.max(0, ...signing.map(({ signsFrom }) => Math.floor((Date.now() - signsFrom.getTime()) / 1000)))
    },
  )

  return {
    list,

    /** Call it before storing an application that uses these algorithms. */
    async ensure(algorithms: Algorithm[]): Promise<void> {
      const present = await keyStore.list(db.pool)
      for (const alg of new Set(algorithms)) {
        if (present.some((key) => key.alg === alg)) continue
        const key = await newKey(alg)
        await db.transaction(async (tx) => {
          await keyStore.lock(tx)
          if (!(await keyStore.list(tx)).some((other) => other.alg === alg)) await keyStore.add(tx, key, -1)
        })
      }
    },

    /**
     * Replaces the key of each algorithm in use. The old one stays published for as long as a session lasts, because
     * applications send old ID tokens back at logout. With `now`, for a key that has leaked, it is withdrawn at once.
     */
    async rotate(by: Actor, { now = false } = {}): Promise<KeyView[]> {
      const needed = (await applicationStore.list(db.pool)).flatMap((app) => [app.idTokenAlg, app.accessTokenAlg])
      const inUse = new Set([...(await keyStore.list(db.pool)).map(({ alg }) => alg), ...needed])
      const fresh = await Promise.all([...inUse].map(newKey))
      if (fresh.length === 0) return []
      await db.transaction(async (tx) => {
        await keyStore.lock(tx)
        for (const key of fresh) {
          await keyStore.retire(
            tx,
            key.alg,
            now ? 0 : NOTICE + Math.max(settings.sessionLifetime, settings.accessTokenLifetime),
          )
          await keyStore.add(tx, key, now ? -1 : NOTICE)
        }
        await audit.record(tx, { kind: 'signing_keys_rotated', detail: { now }, ...by })
      })
      return list()
    },
  }
}

export default decorator('signingKeys', NEEDS, createSigningKeys)
