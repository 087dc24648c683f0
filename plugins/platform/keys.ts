import { createHmac, createSecretKey, hkdfSync } from 'node:crypto'
import { decrypt, encrypt } from './cipher.ts'
import { decorator, type With } from './decorator.ts'
import { Problem } from './errors.ts'
import { loadSecrets, rememberParts } from './secrets.ts'

declare module './decorator.ts' {
  interface Decorators {
    keys: ReturnType<typeof createKeys>
  }
}

const NEEDS = ['settings', 'db'] as const

export type Keys = ReturnType<typeof createKeys>

export function encryptionKey(secret: string): Buffer {
  return Buffer.from(hkdfSync('sha256', secret, '', 'keyturn encryption', 32))
}

export function createKeys({ settings }: Pick<With<typeof NEEDS>, 'settings'>) {
  const secrets = loadSecrets(settings)
  const pepper = createSecretKey(secrets.authTokenPepper, 'utf8')
  const current = encryptionKey(secrets.authEncryptionKey)
  const previous = settings.authEncryptionKeyPrevious ? encryptionKey(settings.authEncryptionKeyPrevious) : undefined
  const hmac = (text: string): Buffer => createHmac('sha256', pepper).update(text).digest()

  return {
    signingSecret: secrets.authJwtSecret,

    /** Tokens are stored only as this hash, which is keyed with AUTH_TOKEN_PEPPER. */
    tokenHash: hmac,

    /**
     * A keyed hash for any other purpose, which `domain` names. No token or part contains a NUL, so purposes cannot
     * collide.
     */
    derive(domain: string, ...parts: string[]): Buffer {
      return hmac(`\0${domain}\0${parts.join('\0')}`)
    },

    seal(context: string, plain: Buffer): Buffer {
      return encrypt(current, context, plain)
    },

    /** Re-encrypts with the current key a value that the previous key encrypted. */
    reseal(context: string, sealed: Buffer): Buffer | 'current' | 'unreadable' {
      if (decrypt(current, context, sealed)) return 'current'
      const plain = previous && decrypt(previous, context, sealed)
      return plain ? encrypt(current, context, plain) : 'unreadable'
    },

    unseal(context: string, sealed: Buffer): Buffer {
      const plain = decrypt(current, context, sealed) ?? (previous && decrypt(previous, context, sealed))
      if (plain) return plain
      throw new Problem('unavailable', {
        reason: `neither AUTH_ENCRYPTION_KEY nor AUTH_ENCRYPTION_KEY_PREVIOUS decrypts ${context}`,
      })
    },
  }
}

// This depends on `db` because the embedded database locks the data folder, in which missing secrets are generated.
export default decorator('keys', NEEDS, (app) => {
  const keys = createKeys(app)
  rememberParts(app.settings)
  return keys
})
