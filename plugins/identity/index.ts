import type { Concern } from '../platform/decorator.ts'
import accounts from './account-store.ts'
import accountTokens from './account-token-store.ts'
import credentialChanges from './credential-changes.ts'
import deletion from './deletion.ts'
import identityDirectory from './directory-store.ts'
import revocation from './revocation.ts'

export default {
  plugins: [accountTokens, credentialChanges, accounts, identityDirectory, deletion, revocation],
} satisfies Concern
