// Accounts that owe something at their next sign-in, and what a person does about it.
import { TOTP } from 'otpauth'
import { setColumns, userWithoutAddress } from '../support/people.ts'
import { lastLink, press } from './actions.ts'
import { withPasskey } from './stage.ts'

export const owing = (k, demands) => userWithoutAddress(k, demands)

export async function unverified(k) {
  const user = await k.signUp()
  await setColumns(k, user, { requireMultiFactor: true, emailVerified: false })
  return user
}

/** An account that has only a passkey, which the page holds, and a link that confirms its first address. */
export async function passwordless(k, page, email) {
  const user = await userWithoutAddress(k)
  await withPasskey(k, page, user)
  await setColumns(k, user, { passwordHash: null })
  await press(page, 'Sign in with a passkey')
  await page.waitForURL('**/ui/account')
  await page.evaluate(async (email) => {
    const { createClient } = await import(String(new URL('client.js', location.href)))
    await createClient({ baseUrl: location.origin }).changeEmail(email)
  }, email)
  return { ...user, link: await lastLink(k, email) }
}

/** Begins to set up an app, and returns a function that gives its codes. */
export async function scanApp(page) {
  await press(page, 'Set up an app')
  const secret = (await page.locator('.secret').textContent()).replaceAll(' ', '')
  return (offset = 0) => new TOTP({ secret }).generate({ timestamp: Date.now() + offset * 30_000 })
}

export async function codesOn(page) {
  await page.locator('.codes').waitFor()
  return page.locator('.codes li').allTextContents()
}
