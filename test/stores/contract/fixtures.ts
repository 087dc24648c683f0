import { newAddress, newEmail } from '../../support/app.ts'

export function newOrigin() {
  const address = newAddress()
  return { address, network: address, userAgent: 'a test' }
}

export async function newUser({ app, write }) {
  const email = newEmail()
  const subjectId = await write(app.enrolment.createUser, { email, emailVerified: false, passwordHash: 'first' })
  return { email, subjectId, binding: { subjectId, provider: 'password', providerSubject: subjectId } }
}
