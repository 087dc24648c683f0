import { readFileSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { join } from 'node:path'

/** Quota and period, in cgroup v2 and then v1. */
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
      // Not that version of cgroups, or not Linux.
    }
  }
  return cores
}

const MIB = 1024 * 1024
/** What the server needs at its busiest with no hash running, and what a thread and its hash add. */
const MEMORY = { base: 192 * MIB, hash: 32 * MIB }

/** One for each usable core, as far as the container's memory limit has room. */
export function affordableHashes(cores = usableCores(), memoryLimit = process.constrainedMemory()): number {
  const room = memoryLimit ? Math.floor((memoryLimit - MEMORY.base) / MEMORY.hash) : cores
  return Math.max(1, Math.min(cores, room))
}
