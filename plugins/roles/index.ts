import type { Concern } from '../platform/decorator.ts'
import roleCatalogue from './catalogue.ts'
import roleStore from './role-store.ts'

export default { plugins: [roleStore, roleCatalogue] } satisfies Concern
