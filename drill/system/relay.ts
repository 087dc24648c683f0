import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Socket } from 'node:net'

type Direction = 'queries' | 'answers'
export type Relay = Awaited<ReturnType<typeof startRelay>>

/** A TCP relay to a loopback port. Frozen, it keeps connections open and holds back both their bytes and their ends. */
export async function startRelay(first: number) {
  let target = first
  const clients = new Set<Socket>()
  let frozen: Direction[] = []
  let held: (() => void)[] = []

  function forward(from: Socket, to: Socket, direction: Direction): void {
    const pass = (act: () => void) => (frozen.includes(direction) ? held.push(act) : act())
    from.on('data', (chunk) => pass(() => to.write(chunk)))
    from.on('close', () => pass(() => to.end()))
    from.on('error', () => {})
  }

  const server = createServer({ noDelay: true }, (client) => {
    const database = connect({ host: '127.0.0.1', port: target, noDelay: true })
    clients.add(client.on('close', () => clients.delete(client)))
    forward(client, database, 'queries')
    forward(database, client, 'answers')
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')

  return {
    port: (server.address() as AddressInfo).port,
    /** New connections go to this port. Those that are open stay where they are. */
    leadTo(port: number): void {
      target = port
    },
    cut(): void {
      for (const client of clients) client.destroy()
    },
    freeze(...directions: Direction[]): void {
      frozen = directions
    },
    thaw(): void {
      frozen = []
      for (const act of held) act()
      held = []
    },
  }
}
