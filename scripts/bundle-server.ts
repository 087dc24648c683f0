import { cpSync } from 'node:fs'
import { basename } from 'node:path'
import { build, type Plugin } from 'esbuild'

/** These two are some 900 small modules, and loading them one by one would be half of a start. NOTICE credits them. */
export const INLINED = /^(typebox|drizzle-orm)(\/|$)/
/** What the code reads from beside itself. */
const ASSETS = ['db/migrations', 'messages', 'plugins/password/common-passwords.txt']

export const otherPackagesStayOut: Plugin = {
  name: 'external',
  setup: (bundler) =>
    bundler.onResolve({ filter: /^[^./]/ }, ({ path }) => (INLINED.test(path) ? undefined : { external: true })),
}

/** What is imported on demand stays in a chunk of its own, and so still loads only when it is used. */
export async function bundleServer(): Promise<void> {
  await build({
    entryPoints: ['./index.ts', './verifier.ts', './cli/main.ts'],
    outdir: 'dist',
    chunkNames: 'lib/[name]-[hash]',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    plugins: [otherPackagesStayOut],
  })
  for (const asset of ASSETS) cpSync(asset, `dist/lib/${basename(asset)}`, { recursive: true })
}
