import t from 'tap'
import { newApplication, newBrowser } from '../../oidc/rig.ts'
import { needsChromium } from '../../support/browser.ts'
import { comeBack, press, sees, stage } from './scene.ts'

t.setTimeout(120_000)

t.test('an application is listed as text, and loses its access alone', needsChromium(), async (t) => {
  const { k, visit } = await stage(t)
  const name = '<img src=x onerror=alert(1)>'
  const user = await k.signUp()
  const { page } = await visit(t, { user })
  await sees(page, 'This device')
  t.equal(await page.locator('#applications').count(), 0, 'there is no section while there are none')

  const [wiki, other] = [await newApplication(k, { name }), await newApplication(k)]
  const browser = await newBrowser(k, user)
  const tokens = [await wiki.signIn(browser), await other.signIn(browser)]
  await comeBack(page)
  await sees(page, name)
  await page.clock.fastForward(2000)
  await press(page, `Remove access for ${name}`)
  await sees(page, `${name} no longer has access.`)
  t.equal((await wiki.refresh(tokens[0].refresh_token)).error, 'invalid_grant')
  t.ok((await other.refresh(tokens[1].refresh_token)).access_token)
})
