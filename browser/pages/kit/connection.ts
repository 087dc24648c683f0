import { type Client, createClient } from '../../client.ts'

/**
 * The client of the JSON API. The scripts are served from `ui/assets/`, under whatever prefix the API has. Only effects
 * and event handlers may use it, because there is none while the server renders.
 */
export const client = (globalThis.document &&
  createClient({
    baseUrl: new URL('../..', import.meta.url).href,
    locale: () => document.documentElement.lang,
  })) as Client

/** Whether the client can use passkeys in this browser. Call it only once `useHydrated` is true. */
export const passkeysWork = (): boolean => Boolean(globalThis.PublicKeyCredential?.parseRequestOptionsFromJSON)
