// What .ci/package compiles as a browser project, which has the DOM's types and not Node's.
import type {
  Client,
  ClientOptions,
  ClientStorage,
  Factors,
  Link,
  MailOptions,
  Passkey,
  Problem,
  Profile,
  Proof,
  Session,
  User,
} from 'keyturn/client'

export type Exported = [
  ClientOptions,
  ClientStorage,
  Factors,
  Link,
  MailOptions,
  Passkey,
  Problem,
  Profile,
  Proof,
  Session,
  User,
]

export async function neverCalled(client: Client) {
  // @ts-expect-error A profile is not `any`.
  const id: number = (await client.profile()).id
  // @ts-expect-error The client's types must not bring Node's with them.
  return [id, process]
}
