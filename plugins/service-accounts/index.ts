import type { Concern } from '../platform/decorator.ts'
import clientCredentials from './client-credentials.ts'
import serviceClients from './service-account-store.ts'

export default { plugins: [serviceClients, clientCredentials] } satisfies Concern
