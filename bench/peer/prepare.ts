import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import ts from 'typescript'

const bench = join(import.meta.dirname, '..')
const readJson = (path: string) => JSON.parse(readFileSync(join(bench, path), 'utf8'))

const PEERS = ['better-auth', 'oidc-provider'] as const
type Peer = (typeof PEERS)[number]

export const peerEntry = (peer: Peer): string => join(bench, `dist/${peer}.js`)
export const peerVersion = (peer: Peer): string => readJson('package.json').dependencies[peer]

function isInstalled([name, version]: [string, unknown]) {
  const manifest = `node_modules/${name}/package.json`
  return existsSync(join(bench, manifest)) && readJson(manifest).version === version
}

/** Installs the peers if need be and compiles their hosts, so that no TypeScript loader adds to their start or memory. */
export function preparePeer() {
  if (!Object.entries(readJson('package.json').dependencies).every(isInstalled)) {
    execFileSync('npm', ['ci', '--no-audit', '--no-fund'], { cwd: bench, stdio: ['ignore', 2, 2] })
  }
  mkdirSync(join(bench, 'dist'), { recursive: true })
  for (const peer of PEERS) {
    const { outputText } = ts.transpileModule(readFileSync(join(bench, `peer/${peer}.ts`), 'utf8'), {
      compilerOptions: { target: ts.ScriptTarget.ES2023, module: ts.ModuleKind.ESNext },
    })
    writeFileSync(peerEntry(peer), outputText)
  }
}
