import { stopwatch } from '../../client/clock.ts'
import { client, passkeysWork } from '../connection.ts'
import { find } from '../dom.ts'
import { attempt, onSubmit } from '../forms.ts'
import type { Failure } from '../messages.ts'

/** In milliseconds. The server's options last ten minutes. */
const RENEW_AFTER = 8 * 60_000
const LOOK_EVERY = 5_000

export function passkey(finish: () => void): void {
  if (!passkeysWork) return
  find('#passkey-way').hidden = false
  const email = find('#sign-in-email')
  /** The request behind the address field's suggestions. */
  let offer: { controller: AbortController; age(): number } | undefined

  function withdraw(): void {
    offer?.controller.abort()
    offer = undefined
  }

  async function autofill(): Promise<void> {
    withdraw()
    const controller = new AbortController()
    const { signal } = controller
    offer = { controller, age: stopwatch() }
    try {
      if (!(await PublicKeyCredential.isConditionalMediationAvailable?.()) || signal.aborted) return
      await client.loginWithPasskey({ autofill: true, signal })
      finish()
    } catch (error) {
      if (signal.aborted) return
      offer = undefined
      // Nobody asked for this request, so its failure is news only to someone who may have picked a passkey.
      const { code = '' } = error as Failure
      const picked = code === 'invalid_passkey' || (document.activeElement === email && !code.startsWith('passkey_'))
      if (picked) await attempt(form, () => Promise.reject(error))
    }
  }

  const form = onSubmit('passkey', async () => {
    // A browser runs one request at a time.
    withdraw()
    await client.loginWithPasskey()
    finish()
  })

  // After a failure it waits for the person: starting again at once could loop.
  for (const event of ['focus', 'pointerdown']) {
    email.addEventListener(event, () => offer || form.classList.contains('busy') || autofill())
  }
  // One long timer would stand still while the device sleeps.
  setInterval(() => offer && offer.age() > RENEW_AFTER && autofill(), LOOK_EVERY)
  void autofill()
}
