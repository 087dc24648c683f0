export default function identityDirectory(t, { app: { identityDirectory: store }, pool, write }) {
  t.test('a binding resolves by its newest version, and then by its subject', async (t) => {
    const subjectId = await write(store.createSubject, 'service')
    const key = { provider: 'test', providerSubject: subjectId }
    const append = (version, state) => write(store.appendBinding, { ...key, subjectId, version, state })
    const signInStatus = async () => (await store.resolve(pool, key))?.signInStatus

    t.equal(await signInStatus(), undefined)
    await append(1, 'active')
    t.strictSame(await store.resolve(pool, key), { subjectId, type: 'service', signInStatus: 'active' })
    await append(2, 'revoked')
    t.equal(await signInStatus(), 'binding_revoked', 'the older, active version does not count')
    await t.rejects(append(2, 'active'), { code: 'conflict' })
    await append(3, 'active')
    t.equal(await signInStatus(), 'active')
    await write(store.updateSubject, { id: subjectId, version: 1 }, 'disabled')
    t.equal(await signInStatus(), 'disabled')
    t.strictSame(
      (await store.bindingHistory(pool, key)).map(({ version }) => version),
      [3, 2, 1],
    )
  })

  t.test('a subject changes only from its current version, and never once deleted', async (t) => {
    const id = await write(store.createSubject, 'user')
    t.match(id, /^usr_[0-9a-f]{32}$/)
    t.hasStrict(await write(store.updateSubject, { id, version: 1 }, 'disabled'), { status: 'disabled', version: 2 })
    await t.rejects(write(store.updateSubject, { id, version: 1 }, 'active'), { code: 'conflict' })
    await write(store.updateSubject, { id, version: 2 }, 'deleted')
    await t.rejects(write(store.updateSubject, { id, version: 3 }, 'active'), { code: 'conflict' })
    t.match(await store.findSubject(pool, id), { status: 'deleted', version: 3, createdAt: Date })
  })
}
