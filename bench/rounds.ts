import type { Entrant } from './scenarios/scenario.ts'

export interface Schedule {
  rounds: number
  seconds: number
  warmup: number
}

export interface Result {
  name: string
  /** For each round, a figure for each measure. */
  rounds: number[][]
}

/** Warms every entrant up, then lets them take turns, in reverse every other round so that drift favours none. */
export async function runRounds(entrants: Entrant[], { rounds, seconds, warmup }: Schedule): Promise<Result[]> {
  const results = entrants.map((entrant) => ({ ...entrant, rounds: [] as number[][] }))
  if (warmup > 0) for (const entrant of entrants) await entrant.measure(warmup)

  for (let round = 1; round <= rounds; round++) {
    for (const result of round % 2 ? results : results.toReversed()) {
      const figures = await result.measure(seconds)
      if (!figures.every((figure) => figure > 0)) throw new Error(`${result.name} finished nothing in ${seconds} s`)
      console.error(`  round ${round}, ${result.name}: ${figures.map((figure) => figure.toFixed(1)).join(', ')}`)
      result.rounds.push(figures)
    }
  }
  for (const entrant of entrants) await entrant.finish?.()
  return results
}
