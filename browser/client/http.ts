import { KeyturnError, networkError } from './error.ts'
import { type ClientStorage, createStore } from './store.ts'

export interface Call {
  method?: string
  body?: object
  token?: string
  /** Adds the device token to the body. */
  device?: boolean
  signal?: AbortSignal
}

export type Send = <T = void>(path: string, call: Call) => Promise<T>

/**
 * Makes JSON calls to the server. Every failure is a KeyturnError. Without `storage`, the refresh and device tokens
 * travel in cookies.
 */
export function createSend(base: string, fetcher: typeof fetch, storage?: ClientStorage): Send {
  const credentials = storage ? 'omit' : 'include'
  // The device token is stored apart from the session, because it outlives a logout. Every call works without it, so
  // storage errors are ignored.
  const known = storage && createStore<{ deviceToken?: string }>(`keyturn-device:${base}`, storage)
  const here = globalThis.location?.origin
  return async (path, { method = 'POST', body, token, device, signal }) => {
    const headers: Record<string, string> = {}
    if (body) headers['content-type'] = 'application/json'
    if (token) headers.authorization = `Bearer ${token}`
    const shown = device && (await known?.read().catch(() => {}))?.deviceToken
    if (shown) body = { ...body, deviceToken: shown }
    let response: Response
    let text: string
    try {
      response = await fetcher(base + path, { method, headers, body: JSON.stringify(body), credentials, signal })
      text = await response.text()
    } catch (error) {
      // A browser does not let a script tell a CORS refusal from a dead server.
      const maybeCors = here && here !== new URL(base).origin && navigator.onLine && !signal?.aborted
      throw networkError(error, maybeCors ? ` If you run this app, check that ALLOWED_ORIGINS lists ${here}.` : '')
    }
    let answer: ReturnType<typeof JSON.parse>
    try {
      answer = text ? JSON.parse(text) : undefined
    } catch (error) {
      // A 2xx that is not JSON, such as a captive portal's page, did not come from Keyturn.
      if (response.ok) throw networkError(error)
    }
    const deviceToken = answer?.deviceToken ?? response.headers.get('keyturn-device')
    if (deviceToken) await known?.write({ deviceToken }).catch(() => {})
    if (response.ok) return answer
    throw new KeyturnError(answer ?? {}, response.status, Number(response.headers.get('retry-after')) || undefined)
  }
}
