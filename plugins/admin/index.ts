import type { Concern } from '../platform/decorator.ts'
import diagnosis from './diagnosis.ts'
import housekeeping from './housekeeping.ts'
import peppers from './pepper-store.ts'
import adminQueries from './queries.ts'
import reencryption from './reencryption.ts'
import sealedValues from './sealed-value-store.ts'
import serviceAccounts from './service-accounts.ts'
import userAdmin from './user-admin.ts'
import userSearch from './user-search-store.ts'

export default {
  plugins: [
    peppers,
    sealedValues,
    userSearch,
    userAdmin,
    adminQueries,
    diagnosis,
    housekeeping,
    reencryption,
    serviceAccounts,
  ],
} satisfies Concern
