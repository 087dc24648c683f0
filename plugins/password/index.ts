import type { Concern } from '../platform/decorator.ts'
import decoyHashes from './decoy-hashes.ts'
import hashCensus from './hash-census-store.ts'
import passwordHasher from './hasher.ts'
import passwordLogin from './login.ts'
import passwordPolicy from './policy.ts'

export default { plugins: [hashCensus, passwordHasher, decoyHashes, passwordLogin, passwordPolicy] } satisfies Concern
