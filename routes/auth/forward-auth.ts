import type { Principal } from '../../plugins/sessions/principal.ts'

/** nginx refuses an answer whose headers pass 4 KiB in all, unless its buffers are raised. */
const MAX_LIST = 1200

/** Percent-encodes all but printable ASCII, and the space, comma, quote and percent sign, so that nothing is misread. */
const encode = (text: string): string => text.replace(/[^\x21\x23\x24\x26-\x2b\x2d-\x7e]/gu, encodeURIComponent)

/** The headers from which a proxy tells a service who is calling. */
export function createAuthHeaders(): (principal: Principal) => Record<string, string> {
  // Callers with the same roles share one list, so each is encoded once.
  const encoded = new WeakMap<readonly string[], string>()

  function join(names: readonly string[]): string {
    let text = encoded.get(names)
    if (text === undefined) {
      text = names.map(encode).join(',')
      encoded.set(names, text)
    }
    return text
  }

  return (principal) => {
    const headers: Record<string, string> = {
      'x-auth-subject': principal.subject.id,
      'x-auth-subject-type': principal.subject.type,
      'x-auth-provider': principal.provider,
      'x-auth-assurance': principal.assurance,
    }
    if (principal.email && principal.emailVerified) headers['x-auth-email'] = encode(principal.email)
    const omitted: string[] = []
    for (const list of ['roles', 'groups'] as const) {
      const text = join(principal[list])
      if (text.length > MAX_LIST) omitted.push(list)
      else if (text) headers[`x-auth-${list}`] = text
    }
    if (omitted.length > 0) headers['x-auth-omitted'] = omitted.join(',')
    return headers
  }
}
