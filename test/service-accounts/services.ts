import { randomUUID } from 'node:crypto'
import { OPERATOR } from '../support/app.ts'

export const ISSUED = { grant_type: 'client_credentials' }
export const basic = ({ clientId, clientSecret }) =>
  `Basic ${Buffer.from(`${clientId}:${clientSecret}`).toString('base64')}`

/** OAuth calls on a started app. */
export function services(k) {
  const form = (path, fields, authorization, extra) =>
    k.post(`/oauth/${path}`, typeof fields === 'string' ? fields : new URLSearchParams(fields).toString(), {
      headers: { 'content-type': 'application/x-www-form-urlencoded', ...(authorization && { authorization }) },
      ...extra,
    })
  const grant = (service, fields, extra) => form('token', { ...ISSUED, ...fields }, basic(service), extra)
  return {
    form,
    grant,
    create: (...scopes) => k.app.serviceAccounts.create({ name: randomUUID(), scopes }, OPERATOR),
    introspect: (caller, token) => form('introspect', { token }, basic(caller)),
    /** The access token of a grant that must succeed. */
    async token(service, fields) {
      const response = await grant(service, fields)
      if (response.statusCode !== 200) throw new Error(`The grant failed: ${response.body}`)
      return response.json().access_token
    },
  }
}
