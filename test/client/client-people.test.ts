import { TOTP } from 'otpauth'
import t from 'tap'
import { createClient } from '../../browser/client.ts'
import { newEmail, PASSWORD } from '../support/app.ts'
import { give, newName, userWithoutAddress } from '../support/people.ts'
import { memory, startRig } from './rig.ts'

const rig = await startRig(t, { host: '127.0.0.1' })
const newClient = (storage = memory()) => createClient({ baseUrl: rig.url, storage })
const refusal = (call) => call.catch((error) => error)

t.test('a user with only a username', async (t) => {
  const [{ id, username }, client, email] = [await userWithoutAddress(rig), newClient(), newEmail()]
  await give(rig, id, { roles: ['editor'], groups: { 编辑: [] } })
  t.strictSame(await client.login(username, PASSWORD), {
    id,
    email: null,
    emailVerified: false,
    username,
    name: null,
    roles: ['editor'],
    groups: ['编辑'],
    assurance: 'single_factor',
  })
  await client.updateProfile({ name: 'Zoë' })
  t.equal(client.user.name, 'Zoë')
  await client.changeEmail(email, PASSWORD)
  await client.confirmOwnEmail(await rig.lastToken(email))
  t.match(client.user, { email, emailVerified: true })
  await t.rejects(client.deleteAccount(), { code: 'fresh_proof_required', reason: 'sign_in' })
})

t.test('a username may hold an @, and a mistyped address is still named as one', async (t) => {
  const { id, username } = await userWithoutAddress(rig, { username: `${newName()}@a b` })
  t.equal((await newClient().login(username, PASSWORD)).id, id)
  await t.rejects(newClient().login('ada@', PASSWORD), { code: 'invalid_email' })
  await refusal(newClient().login('ada', PASSWORD, { assurance: 'multi_factor' }))
  t.match(JSON.parse(rig.calls('/auth/login').at(-1).body), { username: 'ada', assurance: 'multi_factor' })
})

t.test('a demanded password and app, whose codes survive a sign-in that fails', async (t) => {
  const { username } = await userWithoutAddress(rig, { requireNewPassword: true, requireMultiFactor: true })
  const client = newClient({ ...memory(), set: () => Promise.reject(new Error('The disk is full.')) })
  const first = await refusal(client.login(username, PASSWORD))
  const { code, challenge } = await refusal(client.newPassword(first.challenge, 'another long password'))
  t.same([first.code, code], ['password_change_required', 'second_factor_setup_required'])
  const { secret } = await client.setUpTotp(challenge)
  const failure = await refusal(client.confirmSetUpTotp(challenge, new TOTP({ secret }).generate()))
  t.same([failure.code, failure.recoveryCodes.length], ['storage', 10])
})
