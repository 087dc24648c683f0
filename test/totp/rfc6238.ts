import { createHmac } from 'node:crypto'

/** The present code, written from the RFC so that it shares nothing with the server's library. */
export function rfc6238(key, algorithm = 'sha1', digits = 6, period = 30) {
  const step = Buffer.alloc(8)
  step.writeBigUInt64BE(BigInt(Math.floor(Date.now() / 1000 / period)))
  const mac = createHmac(algorithm, key).update(step).digest()
  return String((mac.readUInt32BE(mac.at(-1) & 15) & 0x7fffffff) % 10 ** digits).padStart(digits, '0')
}
