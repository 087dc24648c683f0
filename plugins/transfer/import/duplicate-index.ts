import { hash } from 'node:crypto'
import type { Place } from './rows.ts'

/** The 32-bit words in one entry: two for the fingerprint, one for the file's number (from 1), and one for the row. */
const WORDS = 4

export type Fingerprint = readonly [number, number]

export function fingerprint(text: string): Fingerprint {
  const digest = hash('sha256', text, 'hex')
  return [Number.parseInt(digest.slice(0, 8), 16), Number.parseInt(digest.slice(8, 16), 16)]
}

/**
 * Remembers where each value was first seen. A million take 32 MB in this hash table, and several times that in a Map.
 */
export function createDuplicateIndex() {
  const files: Place[] = []
  let table = new Uint32Array(1024 * WORDS)
  let count = 0

  function slotOf(high: number, low: number): number {
    let slot = (low % (table.length / WORDS)) * WORDS
    while (table[slot + 2] && (table[slot] !== high || table[slot + 1] !== low)) slot = (slot + WORDS) % table.length
    return slot
  }

  function grow(): void {
    const old = table
    table = new Uint32Array(old.length * 2)
    for (let from = 0; from < old.length; from += WORDS) {
      if (old[from + 2]) table.set(old.subarray(from, from + WORDS), slotOf(old[from] ?? 0, old[from + 1] ?? 0))
    }
  }

  return {
    find([high, low]: Fingerprint): Place | undefined {
      const slot = slotOf(high, low)
      const file = table[slot + 2] ? files[(table[slot + 2] ?? 0) - 1] : undefined
      return file && { ...file, row: table[slot + 3] ?? 0 }
    },

    add([high, low]: Fingerprint, place: Place): void {
      if (++count > (table.length / WORDS) * 0.7) grow()
      if (files.at(-1)?.file !== place.file) files.push(place)
      table.set([high, low, files.length, place.row], slotOf(high, low))
    },
  }
}
