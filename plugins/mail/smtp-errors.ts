/** What nodemailer says about a failure. */
export interface SmtpError {
  command?: string
  response?: string
  responseCode?: number
  /** The recipients at fault. */
  rejected?: string[]
}

/**
 * Why a mail was not taken:
 * - `outage`: the server is down, or refuses the login or the sender before it hears of a recipient
 * - `blocked`: the server refuses our sender, will not relay for us, or says that our quota is spent
 * - `deferred`: the recipient cannot take mail just now, or the reply does not say what is wrong
 * - `refused`: the recipient's address is no good. This alone is final
 */
export type Verdict = 'outage' | 'blocked' | 'deferred' | 'refused'

/** The enhanced status codes about a recipient's address or mailbox (RFC 3463, 6531 and 7505). */
const RECIPIENT_STATUS = /^\d\.(1\.([12346]|10)|2\.[12]|6\.7)$/
/** Exim and qmail send no enhanced status codes. */
const RECIPIENT_WORDS = /unroute?able address|no such (user|recipient)|no mailbox here|user unknown|unknown user/i
const SENDER_WORDS = /sending|send ?as|quota|limit|throttl|relay|not verified|authenticat|client host|helo|ehlo/i

export function enhancedStatus({ response = '' }: SmtpError): string | undefined {
  return /^\d{3}[ -]([45]\.\d{1,3}\.\d{1,3})\b/.exec(response)?.[1]
}

/**
 * Classifies a failure. The SMTP command and reply code are not enough: most servers refuse a sender only at RCPT TO or
 * DATA.
 */
export function judge(error: SmtpError): Verdict {
  const { command, response = '', responseCode, rejected } = error
  if (command === 'API') return rejected ? 'refused' : 'outage'
  // 421 (going down) and 530 (log in first) answer any command, and say nothing about this mail.
  if (!responseCode || responseCode === 421 || responseCode === 530) return 'outage'
  if (command !== 'RCPT TO' && command !== 'DATA') return 'outage'

  // Email addresses are removed from the reply first, because one may contain any of the words that are matched below.
  const words = response.replace(/\S*@\S*/g, '')
  // This comes first because Postfix and Exim describe an unknown sender in the same words as an unknown recipient.
  if (/\bsender\b/i.test(words)) return 'blocked'
  if (command === 'RCPT TO' && (RECIPIENT_STATUS.test(enhancedStatus(error) ?? '') || RECIPIENT_WORDS.test(words))) {
    return responseCode >= 500 ? 'refused' : 'deferred'
  }
  return SENDER_WORDS.test(words) ? 'blocked' : 'deferred'
}
