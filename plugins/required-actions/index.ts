import type { Concern } from '../platform/decorator.ts'
import factorSetup from './factor-setup.ts'
import newPassword from './new-password.ts'
import pendingSignIns from './pending-sign-ins.ts'

export default { plugins: [pendingSignIns, newPassword, factorSetup] } satisfies Concern
