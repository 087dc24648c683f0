import type { Concern } from '../platform/decorator.ts'
import codeCheck from './code-check.ts'
import recoveryCodes from './recovery-code-store.ts'
import secondStep from './second-step.ts'
import totp from './totp-store.ts'

export default {
  plugins: [recoveryCodes, totp, codeCheck, secondStep],
  doctor: () => import('./doctor.ts'),
} satisfies Concern
