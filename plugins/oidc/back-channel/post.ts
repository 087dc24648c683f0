export interface Failure {
  /** A status or a code, and never text that the application wrote. */
  reason: string
  /** Trying again would not help. */
  final?: boolean
}

const TIMEOUT_MS = 5000

/** Posts a logout token to an application. A redirect is a failure, so the token goes to the registered address only. */
export async function postLogoutToken(uri: string, token: string, shutdown: AbortSignal): Promise<Failure | undefined> {
  const timeout = AbortSignal.timeout(TIMEOUT_MS)
  try {
    const { ok, status, body } = await fetch(uri, {
      method: 'POST',
      // Without the charset that fetch would add, since some receivers compare the whole value.
      headers: { 'content-type': 'application/x-www-form-urlencoded' },
      body: new URLSearchParams({ logout_token: token }),
      redirect: 'manual',
      signal: AbortSignal.any([shutdown, timeout]),
    })
    await body?.cancel().catch(() => {})
    // 400 is how an application refuses a token. Any other status may come from a proxy while it is being deployed.
    return ok ? undefined : { reason: `HTTP ${status}`, final: status === 400 }
  } catch (error) {
    if (shutdown.aborted) return { reason: 'interrupted by shutdown' }
    return { reason: timeout.aborted ? 'timeout' : (Object(error).cause?.code ?? 'request failed') }
  }
}
