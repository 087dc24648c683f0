import type { Concern } from '../platform/decorator.ts'
import accessTokens from './access-tokens.ts'
import challenges from './challenge-store.ts'
import sessions from './gate.ts'
import signInSteps from './next-step.ts'
import refresh from './refresh.ts'
import refreshRotation from './refresh-token-store.ts'
import sessionStore from './session-store.ts'

export default {
  plugins: [signInSteps, challenges, refreshRotation, sessionStore, accessTokens, sessions, refresh],
} satisfies Concern
