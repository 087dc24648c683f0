import type { Concern } from '../platform/decorator.ts'
import audit from './audit-store.ts'

export default { plugins: [audit] } satisfies Concern
