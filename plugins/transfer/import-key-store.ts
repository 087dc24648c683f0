import { sql } from 'drizzle-orm'
import type { Executor, Transaction } from '../../db/connection.ts'
import { subjects } from '../../schema/identity-directory.ts'
import { importKey } from '../../schema/keys.ts'
import { decorator } from '../platform/decorator.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    importKey: ReturnType<typeof createImportKey>
  }
}

/**
 * The key that derives an id from the email address of an imported row that has none. It is not the pepper, because ids
 * must survive a change of pepper. Without any key, an id would let anyone confirm a guessed address.
 */
function createImportKey() {
  return {
    async read(on: Executor): Promise<Buffer> {
      const [row] = await on.select().from(importKey)
      if (!row) throw new Error('The table keyturn.import_key is empty. Restore its row from a backup.')
      return row.value
    },

    /**
     * Takes over the key of another installation, unless there are users already, whose ids may derive from the present
     * key.
     */
    async adopt(tx: Transaction, value: Buffer): Promise<void> {
      await tx
        .update(importKey)
        .set({ value })
        .where(sql`not exists (select from ${subjects} where type = 'user' and not starts_with(id, 'usr_legacy_'))`)
    },
  }
}

export default decorator('importKey', [], createImportKey)
