import type { Concern } from '../platform/decorator.ts'
import legacyPanelAuth from './authentication.ts'

export default { plugins: [legacyPanelAuth], doctor: () => import('./doctor.ts') } satisfies Concern
