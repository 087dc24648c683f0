import { createCipheriv, createDecipheriv } from 'node:crypto'

export const NONCE_BYTES = 16

/** Canonical base64url of 32 bytes. A decoder would also take other spellings, and those are not the token. */
const FORM = /^[\w-]{42}[AEIMQUYcgkosw048]$/
const UUID_V4 = /^.{12}4.{3}[89ab]/

/**
 * A refresh token contains its session's id, so that a replay is recognised even after the token's row has been
 * deleted. The token is a nonce, followed by the AES CBC-MAC of the nonce and the id. With the key, the MAC's last step
 * can be undone, which gives the id back. A forged or altered token gives a random id, which no session has.
 */
export function createTokenFormat(key: Buffer) {
  // Each call is one whole block, so these hold no state and can be kept. Making them costs more than using them.
  const cipher = createCipheriv('aes-256-ecb', key, null).setAutoPadding(false)
  const decipher = createDecipheriv('aes-256-ecb', key, null).setAutoPadding(false)

  function mask(nonce: Buffer, block: Buffer): Buffer {
    const pad = cipher.update(nonce)
    for (let at = 0; at < NONCE_BYTES; at += 4) pad.writeInt32LE(pad.readInt32LE(at) ^ block.readInt32LE(at), at)
    return pad
  }

  return {
    write(nonce: Buffer, sessionId: string): string {
      const mac = cipher.update(mask(nonce, Buffer.from(sessionId.replaceAll('-', ''), 'hex')))
      return Buffer.concat([nonce, mac]).toString('base64url')
    },

    /**
     * The token's session id as 32 hex digits, which Postgres reads as a UUID. One random token in 64 also yields a
     * well-formed id.
     */
    sessionOf(token: string): string | null {
      if (!FORM.test(token)) return null
      const bytes = Buffer.from(token, 'base64url')
      const id = mask(bytes.subarray(0, NONCE_BYTES), decipher.update(bytes.subarray(NONCE_BYTES))).toString('hex')
      return UUID_V4.test(id) ? id : null
    },
  }
}
