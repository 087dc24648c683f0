import { readFileSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { join } from 'node:path'

/** The files that hold a container's CPU quota and period, under cgroup v2 and then under v1. */
const LIMIT_FILES = [['cpu.max'], ['cpu/cpu.cfs_quota_us', 'cpu/cpu.cfs_period_us']]

/** The cores that this process may keep busy. Node 20 counts the host's, whatever the container's limit. */
export function usableCores(cgroup = '/sys/fs/cgroup', cores = availableParallelism()): number {
  for (const files of LIMIT_FILES) {
    try {
      const numbers = files.flatMap((file) => readFileSync(join(cgroup, file), 'utf8').trim().split(' '))
      const limit = Number(numbers[0]) / Number(numbers[1])
      // Rounded down: a container that overruns its quota is paused whole, event loop included.
      if (limit > 0) return Math.max(1, Math.min(cores, Math.floor(limit)))
    } catch {
      // The files are missing under the other version of cgroups, and on systems other than Linux.
    }
  }
  return cores
}

const MIB = 1024 * 1024
/** `base` is the server's peak memory with no hash running. Each hashing thread adds `hash`. */
const MEMORY = { base: 192 * MIB, hash: 32 * MIB }

/** How many hashes run at once by default: one for each usable core, or fewer if the memory limit is tight. */
export function affordableHashes(cores = usableCores(), memoryLimit = process.constrainedMemory()): number {
  const room = memoryLimit ? Math.floor((memoryLimit - MEMORY.base) / MEMORY.hash) : cores
  return Math.max(1, Math.min(cores, room))
}
