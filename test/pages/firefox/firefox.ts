import { createServer } from 'node:http'
import puppeteer from 'puppeteer-core'
import { onEnd, tempDir } from '../../support/app.ts'
import { findProgram } from '../../support/programs.ts'

/**
 * Starts Debian's Firefox, which closes when `t` ends. `hosts` lead to loopback. Every other request, Firefox's own
 * included, goes to a proxy on loopback that refuses it and notes it in `refused`.
 */
export async function launchFirefox(t, hosts: string[]) {
  const refused: string[] = []
  const proxy = createServer((request, response) => {
    refused.push(request.url)
    response.writeHead(403).end('Refused')
  }).on('connect', (request, socket) => {
    refused.push(request.url)
    socket.destroy()
  })
  await new Promise((resolve) => proxy.listen(0, '127.0.0.1', resolve))
  onEnd(t, () => proxy.close().closeAllConnections())
  const { port } = proxy.address()

  const browser = await puppeteer.launch({
    browser: 'firefox',
    executablePath: findProgram('firefox-esr'),
    acceptInsecureCerts: true,
    timeout: 120_000,
    env: { PATH: process.env.PATH, HOME: tempDir(t), MOZ_CRASHREPORTER_DISABLE: '1' },
    extraPrefsFirefox: {
      'network.proxy.type': 1,
      'network.proxy.http': '127.0.0.1',
      'network.proxy.http_port': port,
      'network.proxy.ssl': '127.0.0.1',
      'network.proxy.ssl_port': port,
      'network.proxy.no_proxies_on': hosts.join(','),
      'network.proxy.allow_bypass': false,
      'network.proxy.failover_direct': false,
      // No name is ever looked up, by the system or over https.
      'network.dns.forceResolve': '127.0.0.1',
      'network.dns.native_https_query': false,
      'network.trr.mode': 5,
      'network.connectivity-service.enabled': false,
      // Puppeteer turns off the cookie partitioning that people's Firefox has.
      'network.cookie.cookieBehavior': 5,
      'intl.accept_languages': 'en',
    },
  })
  onEnd(t, () => browser.close())
  return { browser, refused }
}
