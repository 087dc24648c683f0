import { newUser } from './fixtures.ts'

const HOURS = { emailVerification: 48, passwordReset: 1, initialPassword: 7 * 24, emailChange: 1 }
const INVALID = { code: 'invalid_link' }

export default function accountTokens(t, context) {
  const { app, pool, write, passTime } = context
  const store = app.accountTokens

  for (const [purpose, hours] of Object.entries(HOURS)) {
    t.test(`a token for ${purpose} works once, for nothing else, for ${hours} h`, async (t) => {
      const { issue, consume } = store[purpose]
      const { subjectId, email } = await newUser(context)
      const link = { subjectId, email, passwordHash: null }
      const [first, second] = [await write(issue, link), await write(issue, link)]
      for (const other of Object.keys(HOURS).filter((name) => name !== purpose)) {
        await t.rejects(write(store[other].consume, first), INVALID)
      }
      await passTime(hours * 3600 - 60)
      t.hasStrict(await store.find(pool, first), { ...link, used: false })
      await t.resolves(write(consume, first), 'neither a look nor a newer token spent it')
      await t.rejects(write(consume, first), INVALID)
      await passTime(60)
      await t.rejects(write(consume, second), INVALID)
    })
  }

  t.test("voiding takes all of one subject's tokens and nobody else's", async (t) => {
    const [one, other] = [await newUser(context), await newUser(context)]
    const issue = (purpose, { subjectId, email }) => write(store[purpose].issue, { subjectId, email })
    const [reset, change, kept] = [
      await issue('passwordReset', one),
      await issue('emailChange', one),
      await issue('passwordReset', other),
    ]
    await write(store.voidForSubject, one.subjectId)
    await t.rejects(write(store.passwordReset.consume, reset), INVALID)
    await t.rejects(write(store.emailChange.consume, change), INVALID)
    await t.resolves(write(store.passwordReset.consume, kept))
  })
}
