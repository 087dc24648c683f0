import db from './database.ts'
import type { Concern } from './decorator.ts'
import jobs from './jobs.ts'
import keys from './keys.ts'
import metrics from './metrics.ts'
import registry from './registry.ts'
import settings from './settings.ts'

export default { plugins: [settings, metrics, db, jobs, keys, registry] } satisfies Concern
