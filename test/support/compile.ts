import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { build, transform } from 'esbuild'
import { bundle } from '../../scripts/bundle.ts'
import { INLINED, otherPackagesStayOut } from '../../scripts/bundle-server.ts'

const LEFT_OUT = /^(node_modules|dist|\..*)$/
const RELATIVE_IMPORT = /\b(from |import |import\()"(\.\.?\/[^"]*)\.ts"/g
const PACKAGE_IMPORT = /\b(from |import\()"([^."][^"]*)"/g

export const compiledName = (file: string) => file.replace(/\.ts$/, '.js')

async function compile(source: string, copy: string, locate: (specifier: string) => string) {
  const javascript = await transform(readFileSync(copy, 'utf8'), {
    loader: 'ts',
    target: `node${process.versions.node}`,
    sourcefile: source,
    sourcemap: 'inline',
    sourcesContent: false,
  }).then(
    ({ code }) =>
      code.replace(RELATIVE_IMPORT, '$1"$2.js"').replace(PACKAGE_IMPORT, (_, lead, name) => `${lead}"${locate(name)}"`),
    // A file that does not parse fails the tests that import it, and no others.
    ({ message }) => `throw new SyntaxError(${JSON.stringify(message)})`,
  )
  writeFileSync(compiledName(copy), javascript)
}

/**
 * A copy of the working tree with JavaScript beside each TypeScript file, deleted when this process exits.
 * A loader costs every process that starts through it seconds, and the suite starts hundreds.
 */
export async function compileTree(root: string) {
  const tree = mkdtempSync(join(tmpdir(), 'keyturn-compiled-'))
  process.on('exit', () => rmSync(tree, { recursive: true, force: true }))
  cpSync(root, tree, { recursive: true, filter: (path) => path === root || !LEFT_OUT.test(basename(path)) })
  const sources = readdirSync(tree, { recursive: true, encoding: 'utf8' }).filter((name) => /(?<!\.d)\.ts$/.test(name))
  // The packages that the build inlines are bundled here too: loading them module by module is half of a start.
  const inlined = new Set<string>()
  function locate(specifier: string) {
    if (!INLINED.test(specifier)) return specifier
    inlined.add(specifier)
    return pathToFileURL(join(tree, '.inlined', `${specifier}.js`)).href
  }
  await Promise.all([bundle(), ...sources.map((name) => compile(join(root, name), join(tree, name), locate))])
  await build({
    absWorkingDir: root,
    entryPoints: [...inlined].map((specifier) => ({ in: specifier, out: specifier })),
    outdir: join(tree, '.inlined'),
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    plugins: [otherPackagesStayOut],
  })
  symlinkSync(join(root, 'node_modules'), join(tree, 'node_modules'))
  cpSync(join(root, 'dist/browser'), join(tree, 'dist/browser'), {
    recursive: true,
    // Not the drafts of another run, which may be gone before they are copied.
    filter: (path) => !/\.\d+$/.test(path),
  })
  return tree
}
