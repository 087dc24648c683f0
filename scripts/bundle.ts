import { mkdirSync, renameSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'

const ENTRIES = [
  { in: 'browser/client.ts', out: 'client' },
  { in: 'browser/client/lock-frame.ts', out: 'turns' },
  { in: 'browser/pages/main.ts', out: 'pages' },
  { in: 'browser/pages/pages.css', out: 'pages' },
]

/** Writes what browsers load to dist/browser, where the server finds it whether it runs built or from source. */
export async function bundle(): Promise<void> {
  const { outputFiles } = await build({
    absWorkingDir: fileURLToPath(new URL('..', import.meta.url)),
    entryPoints: ENTRIES,
    outdir: 'dist/browser',
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2022',
    write: false,
  })
  for (const { path, contents } of outputFiles) {
    // Test files bundle side by side. A rename means that none of them reads half a file.
    const draft = `${path}.${process.pid}`
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(draft, contents)
    renameSync(draft, path)
  }
}
