import type { Concern } from '../platform/decorator.ts'
import decoyHashes from './decoy-hashes.ts'
import hashKinds from './hash-kind-store.ts'
import passwordHasher from './hasher.ts'
import passwordLogin from './login.ts'
import passwordPolicy from './policy.ts'

export default { plugins: [hashKinds, passwordHasher, decoyHashes, passwordLogin, passwordPolicy] } satisfies Concern
