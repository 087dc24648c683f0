import { sql } from 'drizzle-orm'
import type { Executor, Transaction } from '../../db/connection.ts'
import { subjects } from '../../schema/identity-directory.ts'
import { importKey } from '../../schema/import-key.ts'
import { decorator } from '../platform/decorator.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    importKey: ReturnType<typeof createImportKey>
  }
}

/** Not the pepper, whose change must not change ids; and not no key, or an id would confirm a guessed address. */
function createImportKey() {
  return {
    async read(on: Executor): Promise<Buffer> {
      const [row] = await on.select().from(importKey)
      if (!row) throw new Error('The table keyturn.import_key is empty. Restore its row from a backup.')
      return row.value
    },

    /** Takes over another installation's key, unless a user is here already, whose id may come from the present one. */
    async adopt(tx: Transaction, value: Buffer): Promise<void> {
      await tx
        .update(importKey)
        .set({ value })
        .where(sql`not exists (select from ${subjects} where type = 'user' and not starts_with(id, 'usr_legacy_'))`)
    },
  }
}

export default decorator('importKey', [], createImportKey)
