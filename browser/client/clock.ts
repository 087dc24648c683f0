/**
 * Milliseconds since the call, erring on the long side. The monotonic clock stops while a device sleeps and the wall
 * clock can be set back, so neither will do alone. What time the device thinks it is never matters.
 */
export function stopwatch(): () => number {
  const wall = Date.now()
  const monotonic = performance.now()
  return () => Math.max(Date.now() - wall, performance.now() - monotonic)
}
