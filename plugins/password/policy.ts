import { readFileSync } from 'node:fs'
import { decorator, type With } from '../platform/decorator.ts'
import { normalizeEmail } from '../platform/email-address.ts'
import { badField } from '../platform/errors.ts'
import { normalizePassword } from './hasher.ts'

declare module '../platform/decorator.ts' {
  interface Decorators {
    passwordPolicy: ReturnType<typeof createPasswordPolicy>
  }
}

const NEEDS = ['settings'] as const

const MIN_LENGTH = 12
const MAX_LENGTH = 1024

function isEmailAddress(email: string, password: string): boolean {
  try {
    return normalizeEmail(password) === email
  } catch {
    return false
  }
}

const lettersOf = (text: string): string => normalizePassword(text).toLowerCase().replace(/\P{L}/gu, '')

function createPasswordPolicy({ settings }: With<typeof NEEDS>) {
  const names = ['Keyturn', settings.productName, new URL(settings.publicUrl).hostname].map(lettersOf)
  /**
   * True if the password's only letters are the site's name, as in `Keyturn-2030!`. A name among other words is fine.
   */
  const isOnlyAName = (letters: string): boolean =>
    letters !== '' && names.some((name) => letters.replaceAll(name, '') === '')

  // NOTICE gives the source and licence of the list.
  const common = new Set(readFileSync(new URL('common-passwords.txt', import.meta.url), 'utf8').split(/\r?\n/))

  return {
    /** Throws if a new password breaks a rule. Login does not call this, so existing passwords keep working. */
    check(password: string, email: string, field = 'password'): void {
      const normal = normalizePassword(password)
      const length = [...normal].length
      const complaint =
        (length < MIN_LENGTH && `must have at least ${MIN_LENGTH} characters`) ||
        (length > MAX_LENGTH && `must have at most ${MAX_LENGTH} characters`) ||
        (isEmailAddress(email, normal) && 'must not be the email address') ||
        (common.has(normal.toLowerCase()) && 'is one of the most common passwords; choose another') ||
        (isOnlyAName(lettersOf(normal)) && 'must be more than the name of this site with digits or signs')
      if (complaint) throw badField('password_refused', field, complaint)
    },
  }
}

export default decorator('passwordPolicy', NEEDS, createPasswordPolicy)
