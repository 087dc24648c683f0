/** Replies of real mail servers, as [server, the command that it answers, reply]. */

export const SENDER_REFUSED = [
  [
    'SES',
    'DATA',
    '554 Message rejected: Email address is not verified. The following identities failed the check in region EU-WEST-1: id@example.com',
  ],
  ['SES', 'DATA', '454 Throttling failure: Daily message quota exceeded'],
  ['Postfix', 'RCPT', '553 5.7.1 <id@example.com>: Sender address rejected: not owned by user keyturn'],
  ['Postfix', 'RCPT', '550 5.1.0 <id@example.com>: Sender address rejected: User unknown in virtual mailbox table'],
  ['Postfix', 'RCPT', '450 4.1.8 <id@example.com>: Sender address rejected: Domain not found'],
  ['Postfix', 'RCPT', '554 5.7.1 <ada@example.com>: Recipient address rejected: Relay access denied'],
  ['Gmail', 'DATA', '550 5.4.5 Daily user sending limit exceeded'],
  ['Gmail', 'RCPT', '550 5.4.5 Daily sending quota exceeded'],
  ['Exchange', 'DATA', '554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceededException'],
  ['Exchange', 'DATA', '554 5.2.252 SendAsDenied; keyturn@example.com not allowed to send as id@example.com'],
  ['Exim', 'RCPT', '550 Verification failed for <id@example.com>\nUnrouteable address\nSender verify failed'],
  ['Exim', 'RCPT', '550 relay not permitted'],
]

export const RECIPIENT_REFUSED = [
  [
    'Postfix',
    'RCPT',
    '550 5.1.1 <sender@example.com>: Recipient address rejected: User unknown in relay recipient table',
  ],
  ['Postfix', 'RCPT', '550 5.1.2 <ada@example.com>: Recipient address rejected: Domain not found'],
  ['Gmail', 'RCPT', '553 5.1.3 The recipient address <ada@example.com> is not a valid RFC 5321 address.'],
  ['Exchange', 'RCPT', '550 5.1.10 RESOLVER.ADR.RecipientNotFound'],
  ['Exim', 'RCPT', '550 Unrouteable address'],
]

/** These may or may not be about the recipient, or say that the recipient cannot take mail just now. */
export const DEFERRED = [
  ['Postfix', 'RCPT', '554 5.7.1 <ada@example.com>: Recipient address rejected: Access denied'],
  ['Postfix', 'RCPT', '450 4.1.2 <ada@example.com>: Recipient address rejected: Domain not found'],
  ['Gmail', 'RCPT', '452 4.2.2 The email account that you tried to reach is over quota.'],
  ['Exim', 'DATA', '550 Administrative prohibition'],
]
