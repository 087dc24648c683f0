import { Secret } from 'otpauth'

/** Undefined if the text is not base 32. */
export const fromBase32 = (text: string): Buffer | undefined =>
  /^[a-z2-7 ]+=*$/i.test(text) ? Buffer.from(Secret.fromBase32(text).bytes) : undefined
