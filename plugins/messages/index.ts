import type { Concern } from '../platform/decorator.ts'
import messages from './messages.ts'

export default { plugins: [messages], doctor: () => import('./doctor.ts') } satisfies Concern
