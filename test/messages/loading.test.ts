import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { newStore, PASSWORD, SECRETS, tempDir } from '../support/app.ts'
import { builtCopy } from '../support/built.ts'
import { daemon, environment, eventually } from '../support/process.ts'
import { freePort } from '../support/programs.ts'

/** Reports the loading of the ICU library. */
const HOOKS = `import { writeSync } from 'node:fs'
export function resolve(specifier, context, next) {
  if (specifier === 'intl-messageformat') writeSync(1, 'ICU loaded\\n')
  return next(specifier, context)
}`

t.test('the built server finds its catalogues in dist, and loads nothing until the first mail', async (t) => {
  const copy = await builtCopy(t)
  const [catalogues, aside] = [join(copy, 'dist/lib/messages'), tempDir(t)]
  cpSync(catalogues, aside, { recursive: true })
  for (const folder of [catalogues, join(copy, 'messages')]) rmSync(folder, { recursive: true })
  writeFileSync(join(copy, 'hooks.mjs'), HOOKS)
  writeFileSync(join(copy, 'watch.mjs'), "(await import('node:module')).register('./hooks.mjs', import.meta.url)")

  const [port, mailDir] = [await freePort(), tempDir(t)]
  const server = await daemon(
    t,
    [process.execPath, '--import', './watch.mjs', 'dist/cli/main.js', 'serve'],
    async (output) => output.includes('is listening at'),
    { cwd: copy, env: environment({ ...SECRETS, ...(await newStore(t)), port, mailDir }) },
  )
  t.notMatch(server.output(), 'ICU loaded')

  cpSync(aside, catalogues, { recursive: true })
  await fetch(`http://127.0.0.1:${port}/auth/register`, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'accept-language': 'de-AT' },
    body: JSON.stringify({ email: 'ada@example.com', password: PASSWORD }),
  })
  const file = await eventually(() => readdirSync(mailDir).find((name) => name.endsWith('.txt')))
  t.match(readFileSync(join(mailDir, file), 'utf8'), 'Bestätigen Sie')
  t.ok(await eventually(() => server.output().includes('ICU loaded')))
})
