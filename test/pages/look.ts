import axe from 'axe-core'

/** What axe finds on the page as it stands, and whether it scrolls sideways. */
export async function faults(page) {
  await page.evaluate(axe.source)
  const { violations } = await page.evaluate('axe.run()')
  const found = violations.map(({ id, nodes }) => `${id}: ${nodes.map(({ target }) => target)}`)
  return (await page.evaluate('document.documentElement.scrollWidth > innerWidth')) ? [...found, 'too wide'] : found
}

/** A check of one state in light on a desktop and in dark on a phone. With SCREENSHOT_DIR set, it keeps pictures. */
export const inspector = (t, page) => async (state) => {
  for (const [colorScheme, width] of [
    ['dark', 320],
    ['light', 1000],
  ]) {
    await page.emulateMedia({ colorScheme })
    await page.setViewportSize({ width, height: 800 })
    t.same(await faults(page), [], `${state}, ${colorScheme}`)
    const folder = process.env.SCREENSHOT_DIR
    const fullPage = !(await page.locator('dialog[open]').count())
    if (folder) await page.screenshot({ path: `${folder}/${state}-${colorScheme}.png`, fullPage, caret: 'initial' })
  }
}
