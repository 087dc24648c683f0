/**
 * Reads an `Authorization` header (RFC 6750 §2.1). The result is undefined unless the header uses the Bearer scheme,
 * and has no `token` if what follows the scheme is malformed.
 */
export function parseBearer(header = ''): { token: string | undefined } | undefined {
  const match = /^Bearer +(?:(\S+)$)?/i.exec(header)
  return match ? { token: match[1] } : undefined
}
