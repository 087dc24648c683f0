import type { ClientCredentials } from '../../plugins/oidc/applications/authentication.ts'
import { Problem } from '../../plugins/platform/errors.ts'

export interface BodyCredentials {
  client_id?: string
  client_secret?: string
}

const ambiguous = (): Problem =>
  new Problem('invalid_request', { detail: 'Send client credentials in the header or in the body, not in both.' })

function formDecode(text: string): string {
  try {
    return decodeURIComponent(text.replaceAll('+', ' '))
  } catch {
    throw new Problem('invalid_client')
  }
}

/** RFC 6749 §2.3.1: each part is form-encoded before the two are joined, and strict clients escape even `_` and `-`. */
function fromBasic(header: string): ClientCredentials {
  const pair = Buffer.from(/^Basic +([A-Za-z0-9+/]+=*)$/i.exec(header)?.[1] ?? '', 'base64').toString()
  const colon = pair.indexOf(':')
  if (colon < 0) throw new Problem('invalid_client')
  return { clientId: formDecode(pair.slice(0, colon)), clientSecret: formDecode(pair.slice(colon + 1)) }
}

/**
 * Reads client credentials from the Basic header or from the body, and refuses a request that uses both. A `client_id`
 * in the body that only repeats the header's is allowed, because many OAuth libraries send it.
 */
export function credentialsOf(header: string | undefined, body: BodyCredentials): ClientCredentials {
  const { client_id: clientId, client_secret: clientSecret } = body
  if (!header) {
    if (!clientId) throw new Problem('invalid_client')
    return { clientId, clientSecret }
  }
  if (clientSecret) throw ambiguous()
  const basic = fromBasic(header)
  if (clientId && clientId !== basic.clientId) throw ambiguous()
  return basic
}
