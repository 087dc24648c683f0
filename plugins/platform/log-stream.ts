import { writeSync } from 'node:fs'

/** Lines are written in chunks of this size. One write for each line would cost a busy server a tenth of its time. */
const CHUNK_BYTES = 8192
const FLUSH_MS = 50
/** Room for about 20,000 lines that wait to be written. Memory is used only as it fills. */
const BACKLOG_BYTES = 4 * 1024 * 1024
/** How long an exit waits for a slow reader. */
const EXIT_MS = 1000

type Output = { _handle?: { setBlocking?(blocking: boolean): void } }

/**
 * Writes the log to standard output without ever blocking the server. What a full disk or a stalled reader does not
 * take is kept and tried again. When the backlog is full, whole lines are dropped, and `onDropped` gets their number
 * once there is room again.
 *
 * Pino's own destination is not used: its synchronous mode and its flush at exit retry for ever, and its asynchronous
 * mode can block a thread that an exit must wait for.
 */
export function openLogStream(onDropped: (lines: number) => void): { write(line: string): void } {
  const backlog = Buffer.allocUnsafeSlow(BACKLOG_BYTES)
  let length = 0
  let untried = 0
  let dropped = 0

  function flush(): void {
    untried = 0
    if (length === 0)
      return // Node makes a terminal blocking, and any process that shares a pipe can make that so. A file has no handle.
    ;(process.stdout as Output)._handle?.setBlocking?.(false)
    try {
      const written = writeSync(1, backlog, 0, length)
      backlog.copyWithin(0, written, length)
      length -= written
    } catch {
      return
    }
    if (dropped === 0 || length > BACKLOG_BYTES / 2) return
    const lines = dropped
    dropped = 0
    onDropped(lines)
  }

  setInterval(flush, FLUSH_MS).unref()
  process.on('exit', () => {
    const deadline = performance.now() + EXIT_MS
    const sleeper = new Int32Array(new SharedArrayBuffer(4))
    for (flush(); length > 0 && performance.now() < deadline; flush()) Atomics.wait(sleeper, 0, 0, 5)
  })

  return {
    write(line) {
      const bytes = Buffer.byteLength(line)
      if (length + bytes > BACKLOG_BYTES) dropped++
      else length += backlog.write(line, length)
      untried += bytes
      if (untried >= CHUNK_BYTES) flush()
    },
  }
}
