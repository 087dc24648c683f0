import { OPERATOR } from '../support/app.ts'

export const NEW_PASSWORD = 'a new and quite different password'

async function expectStatus(status, request) {
  const response = await request
  if (response.statusCode !== status) throw new Error(`Expected ${status}, got ${response.statusCode} ${response.body}`)
}

const bindingOf = ({ id }) => ({ provider: 'password', providerSubject: id })

/**
 * The ways to end all of a user's sessions. Each prepares, and returns the step that does it. `undo` lifts the lever
 * again, so that a session which slipped past is not hidden by the subject's or the binding's state.
 */
export const ACCOUNT_ENDINGS = {
  async 'a reset'(replica, user) {
    const token = await replica.resetToken(user.email)
    return { end: () => expectStatus(204, replica.post('/auth/reset-password', { token, password: NEW_PASSWORD })) }
  },
  'a disable': ({ app }, { id }) => ({
    end: () => app.revocation.setStatus(id, 'disabled', OPERATOR),
    undo: () => app.revocation.setStatus(id, 'active', OPERATOR),
  }),
  'a revoked binding': ({ app }, user) => ({
    end: () => app.revocation.setBindingState(bindingOf(user), 'revoked', OPERATOR),
    undo: () => app.revocation.setBindingState(bindingOf(user), 'active', OPERATOR),
  }),
}

/** Those, and the ways to end the one session that `rotated` is an old token of. */
export const SESSION_ENDINGS = {
  ...ACCOUNT_ENDINGS,
  'a logout': (replica, _user, rotated) => ({
    end: () => expectStatus(204, replica.post('/auth/logout', { refreshToken: rotated })),
  }),
  'a theft cascade': (replica, _user, rotated) => ({ end: () => expectStatus(401, replica.refresh(rotated)) }),
}
