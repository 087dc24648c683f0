export const [MINUTE, HOUR, DAY] = [60, 3600, 86_400]

/** What one user's sessions should do, with no database. A method returns the name of its outcome. */
export class SessionModel {
  now = 0
  password = 0
  alarms = 0
  tokens = []
  links = []

  isLive(family) {
    return !family.revoked && this.now < family.began + 30 * DAY
  }

  #issue(family) {
    const token = { family, expires: this.now + 14 * DAY }
    this.tokens.push(token)
    return token
  }

  login(password) {
    if (password !== this.password) return { outcome: 'wrong password' }
    return { outcome: 'signed in', token: this.#issue({ began: this.now }) }
  }

  refresh(token, key) {
    if (token.family.revoked) return { outcome: 'revoked' }
    if (!this.isLive(token.family)) return { outcome: 'session over' }
    if (!token.use) {
      if (this.now >= token.expires) return { outcome: 'expired' }
      token.use = { at: this.now, key, child: this.#issue(token.family) }
      return { outcome: 'rotated', token: token.use.child }
    }
    const { child } = token.use
    if (key && key === token.use.key) {
      if (!child.use) return this.now < child.expires ? { outcome: 'retried', token: child } : { outcome: 'expired' }
      if (this.now < child.use.at + MINUTE) return { outcome: 'late retry' }
    }
    token.family.revoked = true
    this.alarms++
    return { outcome: 'theft' }
  }

  logout(token) {
    token.family.revoked = true
    return { outcome: 'signed out' }
  }

  requestReset() {
    const link = { expires: this.now + HOUR }
    this.links.push(link)
    return link
  }

  reset(link) {
    if (link.voided || this.now >= link.expires) return { outcome: 'dead link' }
    for (const other of this.links) other.voided = true
    for (const token of this.tokens) token.family.revoked = true
    this.password++
    return { outcome: 'reset' }
  }
}
