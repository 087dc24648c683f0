// Takes a form through what networks and people do to it: a lost answer, a hang, a double submit, an ended session.
import { alertOn } from './actions.ts'

export interface Mishaps {
  /** A glob for the request that does the form's work, and its method (POST by default). */
  request: string
  method?: string
  /**
   * Brings a page of a new profile to the form and fills it in. Returns `{ page, button }`, where `button` is the
   * locator that submits, and anything else that the checks below need. With `endSession`, that mishap is tried too.
   * The profile needs `context.clock.install()` before the page opens.
   */
  arrange(t): Promise<{ page; button; endSession?(): Promise<unknown>; [more: string]: unknown }>
  /** Waits until the page says that the work was done. */
  done(scene, t): Promise<unknown>
  /** Waits for what the page says when the work was done but its answer lost. By default that is `done`. */
  lost?(scene, t): Promise<unknown>
  /** Waits for what the page says when the session had ended. Without it, that mishap is left out. */
  ended?(scene, t): Promise<unknown>
}

/** Hands the form's requests to `handle`, and counts them. */
async function intercept(page, { request, method = 'POST' }: Mishaps, handle) {
  const seen = { count: 0 }
  await page.route(request, (route) =>
    route.request().method() === method ? handle(route, ++seen.count) : route.fallback(),
  )
  return seen
}

const nextRequest = (page, { request }: Mishaps) => page.waitForRequest(request)

export async function throughMishaps(t, name: string, form: Mishaps) {
  await t.test(`${name}: the answer is lost`, async (t) => {
    const scene = await form.arrange(t)
    await intercept(scene.page, form, async (route, count) => {
      if (count > 1) return route.fallback()
      await route.fetch()
      await route.abort()
    })
    await scene.button.click()
    await (form.lost ?? form.done)(scene, t)
    t.pass('the page says what is so')
  })

  await t.test(`${name}: it hangs, is cancelled, times out, and is then submitted twice`, async (t) => {
    const scene = await form.arrange(t)
    const { page, button } = scene
    const cancel = page.getByRole('button', { name: 'Cancel', exact: true }).last()
    let hanging = true
    let release
    const held = new Promise((resolve) => {
      release = resolve
    })
    const seen = await intercept(page, form, (route) => hanging || held.then(() => route.fallback()))

    await Promise.all([nextRequest(page, form), button.click()])
    await page.clock.fastForward(2500)
    await Promise.all([page.waitForEvent('requestfailed'), cancel.click()])
    t.equal(await page.locator('.busy, [role=alert]:not(:empty)').count(), 0, 'Cancel ends the request')

    // Cancel closes a dialog, so the rest may need the form anew.
    if (!(await button.isVisible())) return
    await Promise.all([nextRequest(page, form), button.click()])
    // A request may be retried, and each try has a time limit of its own.
    for (let tries = 0; tries < 20 && (await page.locator('.busy').count()); tries++) {
      await page.clock.fastForward(tries ? 1000 : 21_000)
      await new Promise((resolve) => setTimeout(resolve, 100))
    }
    t.match(await alertOn(page), /connection/, 'the time limit ends it')

    hanging = false
    const before = seen.count
    await Promise.all([nextRequest(page, form), button.dblclick()])
    await button.evaluate((element) => element.form?.requestSubmit())
    release()
    await form.done(scene, t)
    t.equal(seen.count - before, 1, 'one request is sent')
  })

  if (!form.ended) return
  await t.test(`${name}: the session has ended`, async (t) => {
    const scene = await form.arrange(t)
    await scene.endSession()
    await scene.button.click()
    await form.ended(scene, t)
    t.pass('the page says what is so')
  })
}
