import { hash } from 'node:crypto'
import { setImmediate } from 'node:timers/promises'
import t from 'tap'
import { affordableHashes } from '../../plugins/password/container-limits.ts'
import { createHashQueue } from '../../plugins/password/hash-queue.ts'
import { createHashThreads } from '../../plugins/password/hash-threads.ts'

const MIB = 2 ** 20

t.test('as many hashes run as there are cores and memory for', async (t) => {
  const limits = [undefined, 0, 2 ** 64, 4096 * MIB, 512 * MIB, 256 * MIB, 128 * MIB]
  t.same(
    limits.map((limit) => affordableHashes(16, limit ?? null)),
    [16, 16, 16, 16, 10, 2, 1],
  )
})

t.test('each call gets its own answer or error, also while the threads close', async (t) => {
  const { onThread, close } = createHashThreads(2)
  const digest = onThread('node:crypto', 'hash')
  const texts = Array.from({ length: 20 }, (_, i) => `text ${i}`)
  const answers = texts.map((text, i) => digest(i === 7 ? 'no such digest' : 'sha1', text).catch(() => 'failed'))
  close()
  await t.rejects(digest('sha1', 'too late'), { code: 'unavailable' })
  t.strictSame(
    await Promise.all(answers),
    texts.map((text, i) => (i === 7 ? 'failed' : hash('sha1', text))),
  )
})

t.test('a thread that dies fails its calls, and is replaced', async (t) => {
  const { onThread, close } = createHashThreads(1)
  await t.rejects(onThread('node:process', 'exit')(1), { code: 'unavailable' })
  t.type(await onThread('node:crypto', 'randomUUID')(), 'string')
  close()
})

t.test('what the host preloads does not run on the threads', async (t) => {
  process.env.NODE_OPTIONS = '--require=./no-such-preload.cjs'
  t.teardown(() => Reflect.deleteProperty(process.env, 'NODE_OPTIONS'))
  const { onThread, close } = createHashThreads(1)
  t.type(await onThread('node:crypto', 'randomUUID')(), 'string')
  close()
})

function queueOf(count) {
  const queue = createHashQueue(1, 100)
  const [finishers, answered] = [[], []]
  const results = Array.from({ length: count }, (_, i) =>
    queue.run(() => new Promise((finish) => finishers.push(finish))).then(() => answered.push(i)),
  )
  async function finish(some) {
    for (let i = 0; i < some; i++) {
      // No timer can fire in between.
      while (finishers.length === 0) await null
      finishers.shift()()
    }
    for (let i = 0; i < 100; i++) await null
  }
  return { queue, results, answered, finish }
}

t.test('a result is held only while other hashes wait, and never for long', async (t) => {
  const quiet = queueOf(2)
  await quiet.finish(1)
  t.same(quiet.answered, [0])

  const busy = queueOf(20)
  await setImmediate()
  t.same([busy.queue.running(), busy.queue.waiting()], [1, 19])
  await busy.finish(5)
  t.same(busy.answered, [])
  await busy.finish(2)
  t.same(busy.answered, [0, 1, 2, 3, 4, 5])
  await t.resolves(busy.results[6], 'though no further hash ever ends')
})
