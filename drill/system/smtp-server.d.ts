// The package ships no types. This is the part of it that the drill uses.
declare module 'smtp-server' {
  import type { EventEmitter } from 'node:events'
  import type { Server } from 'node:net'
  import type { Readable } from 'node:stream'

  export class SMTPServer extends EventEmitter {
    constructor(options: {
      authOptional: boolean
      disabledCommands: string[]
      disableReverseLookup: boolean
      onData(stream: Readable, session: { envelope: { rcptTo: { address: string }[] } }, done: () => void): void
    })
    server: Server
  }
}
