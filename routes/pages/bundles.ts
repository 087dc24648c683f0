import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import type { Renderer } from '../../browser/pages/page-data.ts'

/** The path of a file that scripts/bundle.ts wrote. */
export function bundled(name: string): string {
  // By the package's own name, which resolves alike from the source and from dist.
  return join(dirname(createRequire(import.meta.url).resolve('keyturn/package.json')), 'dist/browser', name)
}

/** Loaded at the first request for a page, so that a server that shows none pays nothing for them. */
export const loadRenderer = (): Promise<Renderer> => import(pathToFileURL(bundled('render.js')).href)
