import { STATUS_CODES } from 'node:http'
import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify'
import { badField, Problem, type ProblemCode, toProblem } from '../../plugins/platform/errors.ts'
import { parseBearer } from './bearer.ts'

const FRAMEWORK_CODES: Record<number, ProblemCode> = {
  404: 'not_found',
  413: 'body_too_large',
  415: 'unsupported_media_type',
  429: 'too_many_requests',
}

function fromValidation({ validation = [], validationContext = 'body' }: FastifyError): Problem {
  // An unknown field is reported first, because a misspelt name also makes the right one look missing.
  const stray = validation.find(({ schemaPath }) => schemaPath === '#/additionalProperties')
  if (stray) {
    const name = stray.instancePath.slice(1).replaceAll('~1', '/').replaceAll('~0', '~')
    return badField('invalid_request', name.slice(0, 64), 'is not known to this route')
  }
  const [{ instancePath = '', message = 'is not valid', params = {} } = {}] = validation
  const [missing] = (params.requiredProperties as string[] | undefined) ?? []
  const field = [...instancePath.split('/'), missing].filter(Boolean).join('.') || validationContext
  const allowed = params.allowedValues as string[] | undefined
  return badField(
    'invalid_request',
    field,
    missing ? 'is required' : allowed ? `must be one of ${allowed.join(', ')}` : message,
  )
}

export function asProblem(error: unknown): Problem {
  if (error instanceof Problem) return error
  const framework = error as FastifyError | undefined
  if (framework?.validation) return fromValidation(framework)
  const status = framework?.statusCode ?? 500
  if (status < 400 || status >= 500) return toProblem(error)
  const code = FRAMEWORK_CODES[status]
  return code ? new Problem(code) : new Problem('invalid_request', { detail: framework?.message })
}

/**
 * The WWW-Authenticate header, which every 401 needs (RFC 9110 §15.5.2). By RFC 6750 §3, it names no error if the
 * request had no bearer token.
 */
function challengeFor({ code, statusCode }: Problem, { headers }: FastifyRequest): string | undefined {
  if (code === 'forbidden' || code === 'missing_role' || code === 'insufficient_assurance')
    return 'Bearer error="insufficient_scope"'
  if (code === 'invalid_client') return 'Basic realm="oauth"'
  if (code === 'invalid_token' && parseBearer(headers.authorization)) return 'Bearer error="invalid_token"'
  return statusCode === 401 ? 'Bearer realm="keyturn"' : undefined
}

/** Sets the status and headers of an error response, and logs the error if it is the server's fault. */
export function announce(problem: Problem, request: FastifyRequest, reply: FastifyReply): FastifyReply {
  const { statusCode, code, reason, retryAfter } = problem
  if (statusCode >= 500 && reason) request.log.error({ code, reason }, 'The request could not be served.')
  if (retryAfter) reply.header('retry-after', retryAfter)
  const challenge = challengeFor(problem, request)
  if (challenge) reply.header('www-authenticate', challenge)
  return reply.code(statusCode).header('cache-control', 'no-store')
}

/**
 * Sends an error as problem details (RFC 9457). Nothing in the body varies by request, so two refusals with different
 * hidden causes, such as an unknown address and a wrong password, cannot be told apart.
 */
export function sendProblem(error: unknown, request: FastifyRequest, reply: FastifyReply): FastifyReply {
  const problem = asProblem(error)
  const { statusCode: status, code, message: detail, members } = problem
  const body = { type: 'about:blank', title: STATUS_CODES[status], status, code, detail, ...members }
  return announce(problem, request, reply).type('application/problem+json').send(JSON.stringify(body))
}
