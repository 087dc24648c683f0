import type { Concern } from '../platform/decorator.ts'
import attempts from './attempts.ts'
import knownDevices from './known-device-store.ts'
import lockout from './lockout-store.ts'
import mailedLinks from './mailed-links.ts'

export default { plugins: [knownDevices, lockout, attempts, mailedLinks] } satisfies Concern
