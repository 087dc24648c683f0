import type { Client, User } from '../../client.ts'
import { sessionEnded } from '../kit/index.ts'

/** Asks the server who is signed in, for when the answer to a sign-in or a sign-out was lost. */
export const currentUser = (client: Client): Promise<User | null> =>
  client.refresh().catch((error) => (sessionEnded(error) ? null : Promise.reject(error)))

/** Whether a sign-in with this address took effect. Another person's session does not count. */
export async function isSignedInAs(client: Client, typed: string): Promise<boolean> {
  if (!(await currentUser(client))) return false
  const { email, displayEmail } = await client.profile()
  return [email, displayEmail].includes(typed.trim().toLowerCase())
}
