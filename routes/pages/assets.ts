import { createHash } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import { routes } from '../http/scope.ts'
import { PAGE_ROUTE } from './route-options.ts'

const TYPES = {
  'client.js': 'text/javascript',
  'pages.js': 'text/javascript',
  'pages.css': 'text/css',
  'turns.js': 'text/javascript',
}

async function load(name: string): Promise<{ body: Buffer; etag: string }> {
  // By the package's own name, which resolves alike from the source and from dist.
  const root = dirname(createRequire(import.meta.url).resolve('keyturn/package.json'))
  const body = await readFile(join(root, 'dist/browser', name))
  return { body, etag: `"${createHash('sha256').update(body).digest('base64url')}"` }
}

/** The bundles, each read at its first use. @fastify/static would clash with the decorators of a host that has it. */
export default routes((app) => {
  for (const [name, type] of Object.entries(TYPES)) {
    let file: Awaited<ReturnType<typeof load>> | undefined
    app.get(`/${name}`, PAGE_ROUTE, async (request, reply) => {
      file ??= await load(name)
      // Any origin may load the code. One that is not allowed then gets the client's own account of what is wrong.
      reply.headers({ 'access-control-allow-origin': '*', 'cache-control': 'no-cache', etag: file.etag })
      if (request.headers['if-none-match']?.includes(file.etag)) return reply.code(304).send()
      return reply.type(`${type}; charset=utf-8`).send(file.body)
    })
  }
})
