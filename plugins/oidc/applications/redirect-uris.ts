/** RFC 8252 §7.3: a native app listens on whatever port is free. */
const LOOPBACK_PORT = /^(https?:\/\/(?:127\.0\.0\.1|\[::1\]|localhost))(?::(\d{1,5}))?(?=[/?]|$)/

function withoutLoopbackPort(uri: string): string {
  return uri.replace(LOOPBACK_PORT, (whole, start: string, port = 0) => (Number(port) <= 65_535 ? start : whole))
}

/** Compares the text exactly, but for the port on loopback. Parsing first would let two parsers disagree. */
export function isRegistered(registered: readonly string[], sent: string): boolean {
  const wanted = withoutLoopbackPort(sent)
  return registered.some((uri) => withoutLoopbackPort(uri) === wanted)
}

/** The web origins of these URIs. Those on loopback have no port, so that `isRegistered` admits any. */
export function originsOf(uris: readonly string[]): string[] {
  return uris.filter((uri) => /^https?:/.test(uri) && URL.canParse(uri)).map((uri) => new URL(uri).origin)
}

/** Adds the parameters and leaves the rest of the URI exactly as it was registered. */
export function withParameters(
  uri: string,
  parameters: Record<string, string | undefined>,
  where: '?' | '#' = '?',
): string {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined)
  // Unlike encodeURIComponent, this does not throw on text that was cut in the middle of a character.
  const text = String(new URLSearchParams(given as [string, string][])).replaceAll('+', '%20')
  return text ? uri + (where === '?' && uri.includes('?') ? '&' : where) + text : uri
}
