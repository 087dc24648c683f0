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

t.test('the queue counts its hashes, refuses one too many, and passes each result on at once', async (t) => {
  const queue = createHashQueue(1, 19)
  const [finishers, answered] = [[], []]
  for (let i = 0; i < 20; i++)
    queue.run(() => new Promise((finish) => finishers.push(finish))).then(() => answered.push(i))
  await setImmediate()
  t.same([queue.running(), queue.waiting()], [1, 19])
  await t.rejects(queue.run(setImmediate), { code: 'busy' })
  finishers[0]()
  await setImmediate()
  t.same(answered, [0])
})
