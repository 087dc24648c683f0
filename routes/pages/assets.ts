import { createHash } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { promisify } from 'node:util'
import { gzip } from 'node:zlib'
import type { FastifyReply, FastifyRequest } from 'fastify'
import { Problem } from '../../plugins/platform/errors.ts'
import { routes } from '../http/scope.ts'
import { bundled, loadRenderer } from './bundles.ts'
import { PAGE_ROUTE } from './route-options.ts'

interface Asset {
  body: Buffer
  gzipped: Buffer
  etag: string
}

async function load(name: string): Promise<Asset> {
  const body = await readFile(bundled(name))
  const etag = `W/"${createHash('sha256').update(body).digest('base64url')}"`
  return { body, gzipped: await promisify(gzip)(body), etag }
}

/** The bundles, each read at its first use. @fastify/static would clash with the decorators of a host that has it. */
export default routes((app) => {
  const loaded = new Map<string, Asset>()

  async function send(name: string, caching: string, request: FastifyRequest, reply: FastifyReply): Promise<unknown> {
    const asset = loaded.get(name) ?? (await load(name))
    loaded.set(name, asset)
    // Any origin may load the code. One that is not allowed then gets the client's own account of what is wrong.
    reply.header('access-control-allow-origin', '*')
    reply.headers({ 'cache-control': caching, etag: asset.etag, vary: 'accept-encoding' })
    if (request.headers['if-none-match']?.includes(asset.etag)) return reply.code(304).send()
    reply.type(`text/${name.endsWith('.css') ? 'css' : 'javascript'}; charset=utf-8`)
    if (!/\bgzip\b(?!;\s*q=0(\.0*)?\s*(,|$))/.test(String(request.headers['accept-encoding'])))
      return reply.send(asset.body)
    return reply.header('content-encoding', 'gzip').send(asset.gzipped)
  }

  for (const name of ['client.js', 'turns.js']) {
    app.get(`/${name}`, PAGE_ROUTE, (request, reply) => send(name, 'no-cache', request, reply))
  }

  // These names hold a hash of the content, so browsers may keep the files for good.
  app.get('/assets/:name', PAGE_ROUTE, async (request, reply) => {
    const { name } = request.params as { name: string }
    if (!(await loadRenderer()).assets.includes(name)) throw new Problem('not_found')
    return send(`assets/${name}`, 'public, max-age=31536000, immutable', request, reply)
  })
})
