import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import t from 'tap'
import { PROBLEMS } from '../../plugins/platform/errors.ts'
import { ROOT } from '../support/process.ts'

const markdownIn = (folder: string) =>
  readdirSync(join(ROOT, folder), { recursive: folder !== '.' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => join(folder, name))
const prose = (page: string) => readFileSync(join(ROOT, page), 'utf8').replace(/^ *```.*?^ *```/gms, '')

/** As GitHub derives them from headings. */
const anchorsOf = (page: string) =>
  [...prose(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  )

const relativeLinks = (page: string) =>
  [...prose(page).matchAll(/\]\(([^)\s]+)\)|<img src="([^"]+)"/g)]
    .map(([, link, image]) => link ?? image)
    .filter((link) => !URL.canParse(link))

function resolves(page: string, link: string) {
  const [path, anchor] = link.split('#')
  const target = path ? join(dirname(page), path) : page
  return existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor))
}

t.test('every relative link and anchor resolves', async (t) => {
  for (const page of [...markdownIn('.'), ...markdownIn('docs')]) {
    const broken = relativeLinks(page).filter((link) => !resolves(page, link))
    t.same(broken, [], page)
  }
})

t.test('the README links to every page', async (t) => {
  const linked = relativeLinks('README.md')
  const unlisted = markdownIn('docs').filter((page) => !linked.includes(page))
  t.same(unlisted, [])
})

t.test('the API page names every error code', async (t) => {
  const page = prose('docs/reference/api.md')
  const missing = Object.keys(PROBLEMS).filter((code) => !page.includes(`\`${code}\``))
  t.same(missing, [])
})
