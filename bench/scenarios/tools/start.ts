import type { Scenario } from '../scenario.ts'

export const start: Scenario = {
  measures: [{ title: 'Time to first response, ms', better: 'lower' }],
  entrants: async (bench) =>
    [await bench.keyturn(), await bench.peer()].map((contender) => ({
      name: contender.name,
      async measure() {
        const server = await contender.start()
        await server.stop()
        return [server.startMilliseconds]
      },
    })),
}
