import type { Concern } from '../platform/decorator.ts'
import mailTo from './account-mail.ts'
import accounts from './account-store.ts'
import accountTokens from './account-token-store.ts'
import credentialChanges from './credential-changes.ts'
import deletion from './deletion.ts'
import identityDirectory from './directory-store.ts'
import revocation from './revocation.ts'

export default {
  plugins: [mailTo, accountTokens, credentialChanges, accounts, identityDirectory, deletion, revocation],
} satisfies Concern
