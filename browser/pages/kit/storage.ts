// Small notes that outlast a reload but not the tab. A browser may refuse storage, and the pages then work without.

export function recall<Value>(key: string): Value | undefined {
  try {
    return JSON.parse(sessionStorage.getItem(`keyturn:${key}`) ?? '')
  } catch {
    return undefined
  }
}

/** Without a value, it removes the note. */
export function remember(key: string, value?: unknown): void {
  try {
    if (value === undefined) sessionStorage.removeItem(`keyturn:${key}`)
    else sessionStorage.setItem(`keyturn:${key}`, JSON.stringify(value))
  } catch {}
}
