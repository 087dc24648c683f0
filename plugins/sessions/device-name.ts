/** Names a device by its User-Agent, as in "Firefox on Linux". The parser loads when a list is first asked for. */
export async function deviceNamer(): Promise<(userAgent: string | null) => string> {
  const { default: Bowser } = await import('bowser')
  return (userAgent) => {
    if (!userAgent) return 'Unknown device'
    const { browser, os } = Bowser.parse(userAgent)
    return [browser.name, os.name].filter(Boolean).join(' on ') || userAgent.slice(0, 40)
  }
}
