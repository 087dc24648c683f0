import { LEGACY_PROVIDER } from '../../sessions/principal.ts'
import type { Place, Reader, Row } from '../import/rows.ts'
import type { FactorRecord, HeaderRecord, SubjectRecord } from './export-format.ts'
import { openExport } from './file.ts'

const KNOWN_FACTORS = new Set<FactorRecord['kind']>(['totp', 'recovery_code', 'passkey'])

function rowOf(record: SubjectRecord, place: Place): Row {
  const { id, type, status, createdAt, bindings, account } = record
  if (type === 'service' || bindings.some(({ provider }) => provider === LEGACY_PROVIDER))
    return { kind: 'subject', place, record }
  return {
    kind: 'user',
    place,
    id,
    status,
    createdAt: new Date(createdAt),
    email: account?.email,
    emailVerified: account?.emailVerified ?? false,
    passwordHash: account?.passwordHash ?? undefined,
    hashKind: account?.hashKind,
    bindingRevoked: bindings.some(({ provider, state }) => provider === 'password' && state === 'revoked'),
    factors: account?.factors,
    strandedFactors: account?.factors.map(({ kind }) => kind).filter((kind) => !KNOWN_FACTORS.has(kind)),
  }
}

export const readKeyturn: Reader = async function* (paths, { passphrase }) {
  for (const file of paths) {
    let row = 0
    const leading: Row[] = []
    const onHeader = ({ importKey }: HeaderRecord): void => {
      if (importKey) leading.push({ kind: 'import_key', key: Buffer.from(importKey, 'base64') })
    }
    for await (const records of openExport(file, passphrase, onHeader))
      yield [...leading.splice(0), ...records.map((record) => rowOf(record, { file, unit: 'user', row: ++row }))]
  }
}
