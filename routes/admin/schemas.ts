import { Type } from 'typebox'
import { MAX_PAGE } from '../../plugins/admin/paging.ts'
import { NullableText, Timestamp } from '../http/schemas.ts'

export const PAGING = {
  after: Type.Optional(Type.String({ description: 'The `next` of the page before.' })),
  limit: Type.Optional(Type.Integer({ minimum: 1, maximum: MAX_PAGE, description: 'The default is 50.' })),
}

export const VERSION = {
  version: Type.Optional(Type.Integer({ minimum: 1, description: 'As last read. If it is stale, the answer is 409.' })),
}

export const USER = {
  id: Type.String(),
  email: NullableText,
  emailVerified: Type.Boolean(),
  status: Type.Enum(['active', 'disabled', 'deleted'], { type: 'string' }),
  version: Type.Integer(),
  createdAt: Timestamp,
}

export const Binding = Type.Object({
  provider: Type.String(),
  providerSubject: Type.String(),
  version: Type.Integer(),
  subjectId: Type.String(),
  state: Type.Enum(['active', 'revoked'], { type: 'string' }),
  createdAt: Timestamp,
})

export const Event = Type.Object({
  id: Type.Integer(),
  at: Timestamp,
  kind: Type.String(),
  subjectId: NullableText,
  actor: NullableText,
  reason: NullableText,
  detail: Type.Unsafe<object | null>({ type: ['object', 'null'], additionalProperties: true }),
  address: NullableText,
  userAgent: NullableText,
})

export const Mail = Type.Object({
  id: Type.String(),
  kind: Type.String(),
  subjectId: NullableText,
  state: Type.String(),
  attempts: Type.Integer(),
  lastError: NullableText,
  createdAt: Timestamp,
})
