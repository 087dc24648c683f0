import { chromium } from 'playwright-core'
import { onEnd, startApp } from './app.ts'
import { findProgram, freePort, needs } from './programs.ts'

/** tap options for a test that drives a browser. */
export const needsChromium = () => needs('chromium')

const QUIET = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update']
/** Names under `.test` and `.localhost` lead to loopback, and no other name leads anywhere. */
const LOOPBACK_ONLY =
  '--host-resolver-rules=MAP *.test 127.0.0.1, MAP *.localhost 127.0.0.1, MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'

/**
 * Starts the Chromium on PATH, which closes when `t` ends. Its headless shell costs half as much, but has a simpler
 * cookie policy: tests of that ask for the `whole` browser.
 */
export async function launchBrowser(t, { whole = false } = {}) {
  const browser = await chromium.launch({
    executablePath: (!whole && findProgram('chromium-headless-shell')) || findProgram('chromium'),
    args: [...QUIET, '--no-proxy-server', LOOPBACK_ONLY],
  })
  onEnd(t, () => browser.close())
  return browser
}

/**
 * A browser profile of its own: one person on one device. `options` are Playwright's for a context.
 * `errors` collects uncaught exceptions and console errors, CSP's included, but not the line that each 4xx logs.
 */
export async function newProfile(t, browser, options = {}) {
  const context = await browser.newContext(options)
  onEnd(t, () => context.close())
  const errors: string[] = []
  context.on('weberror', (error) => errors.push(String(error.error())))
  context.on('console', (message) => {
    if (message.type() === 'error' && !message.text().startsWith('Failed to load resource')) errors.push(message.text())
  })
  async function open(url?: string) {
    const page = await context.newPage()
    if (url) await page.goto(url)
    return page
  }
  return { context, errors, open }
}

/** `startApp`, listening on loopback. `url` is its PUBLIC_URL. */
export async function serveApp(t, options = {}) {
  const port = await freePort()
  const url = `http://localhost:${port}`
  const started = await startApp(t, { publicUrl: url, ...options })
  await started.app.listen({ port, host: '127.0.0.1' })
  // A browser opens connections ahead of need, and closing would wait for them.
  onEnd(t, () => started.app.server.closeAllConnections())
  return { ...started, port, url }
}
