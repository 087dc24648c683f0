import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { startApp, tempDir } from '../support/app.ts'
import { AGENTS, check } from './panel.ts'

const samples = join(process.env.SAMPLES_DIR ?? '', 'panel')
const skip = !process.env.SAMPLES_DIR && 'SAMPLES_DIR is not set'

t.test('stores written by a real panel admit exactly whom the panel does', { skip }, async (t) => {
  const { jwtSecret, tokens, accepted } = JSON.parse(readFileSync(join(samples, 'expected.json'), 'utf8'))
  const path = join(tempDir(t), 'keyv.sqlite')
  const k = await startApp(t, { legacyPanelStore: path, legacyPanelJwtSecret: jwtSecret })
  for (const [copy, platforms] of Object.entries(accepted)) {
    writeFileSync(path, readFileSync(join(samples, copy, 'keyv.sqlite')))
    for (const [platform, names] of Object.entries(platforms)) {
      for (const [name, token] of Object.entries(tokens)) {
        const expected = names.includes(name)
          ? { subject: { id: 'usr_legacy_primary' }, assurance: 'single_factor' }
          : { status: 401 }
        t.hasStrict((await check(k, token, AGENTS[platform])).json(), expected, `${copy} ${platform} ${name}`)
      }
    }
  }
})
