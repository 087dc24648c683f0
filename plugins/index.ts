import fp from 'fastify-plugin'
import authentication from './account/authentication.ts'
import emailChange from './account/email-change.ts'
import enrolment from './account/enrolment.ts'
import factors from './account/factors.ts'
import type { HookOptions } from './account/hooks.ts'
import passkeyEnrolment from './account/passkey-enrolment.ts'
import reauthentication from './account/reauthentication.ts'
import recovery from './account/recovery.ts'
import registration from './account/registration.ts'
import selfService from './account/self-service.ts'
import stepUp from './account/step-up.ts'
import totpEnrolment from './account/totp-enrolment.ts'
import diagnosis from './admin/diagnosis.ts'
import housekeeping from './admin/housekeeping.ts'
import peppers from './admin/pepper-store.ts'
import adminQueries from './admin/queries.ts'
import reencryption from './admin/reencryption.ts'
import sealedValues from './admin/sealed-value-store.ts'
import serviceAccounts from './admin/service-accounts.ts'
import userAdmin from './admin/user-admin.ts'
import userSearch from './admin/user-search-store.ts'
import audit from './audit/audit-store.ts'
import accounts from './identity/account-store.ts'
import accountTokens from './identity/account-token-store.ts'
import credentialChanges from './identity/credential-changes.ts'
import deletion from './identity/deletion.ts'
import identityDirectory from './identity/directory-store.ts'
import revocation from './identity/revocation.ts'
import legacyPanelAuth, { type LegacyPanelOptions } from './legacy-panel/authentication.ts'
import attempts from './lockout/attempts.ts'
import knownDevices from './lockout/known-device-store.ts'
import lockout from './lockout/lockout-store.ts'
import mailedLinks from './lockout/mailed-links.ts'
import mailer from './mail/mailer.ts'
import outbox from './mail/outbox-store.ts'
import mailTransport, { type MailOptions } from './mail/transport.ts'
import passkeyLogin from './passkeys/login.ts'
import passkeys from './passkeys/passkey-store.ts'
import webauthn from './passkeys/webauthn.ts'
import decoyHashes from './password/decoy-hashes.ts'
import hashCensus from './password/hash-census-store.ts'
import passwordHasher from './password/hasher.ts'
import passwordLogin from './password/login.ts'
import passwordPolicy from './password/policy.ts'
import database from './platform/database.ts'
import jobs, { type JobOptions } from './platform/jobs.ts'
import keys from './platform/keys.ts'
import metrics from './platform/metrics.ts'
import settings, { type Settings } from './platform/settings.ts'
import clientCredentials from './service-accounts/client-credentials.ts'
import serviceClients from './service-accounts/service-account-store.ts'
import accessTokens from './sessions/access-tokens.ts'
import challenges from './sessions/challenge-store.ts'
import sessions from './sessions/gate.ts'
import refresh from './sessions/refresh.ts'
import refreshRotation from './sessions/refresh-token-store.ts'
import sessionStore from './sessions/session-store.ts'
import codeCheck from './totp/code-check.ts'
import recoveryCodes from './totp/recovery-code-store.ts'
import secondStep from './totp/second-step.ts'
import totp from './totp/totp-store.ts'
import bulkAccounts from './transfer/bulk-account-store.ts'
import bulkFactors from './transfer/bulk-factor-store.ts'
import accountExport from './transfer/exporter.ts'
import importBatch from './transfer/import-batch.ts'
import importKey from './transfer/import-key-store.ts'
import importer from './transfer/importer.ts'
import restoration from './transfer/restoration.ts'
import snapshots from './transfer/snapshot-store.ts'

export interface CoreOptions extends HookOptions, JobOptions, LegacyPanelOptions, MailOptions {
  settings: Settings
  /** Whether to migrate a database that has tables already. Only the server and `keyturn migrate` do. */
  migrate?: boolean
}

/** Everything but HTTP, layer by layer. The routes and the command line both stand on it. */
export default fp<CoreOptions>(
  async (app, options) => {
    // Platform
    app.register(settings, options)
    app.register(metrics, options)
    app.register(database, options)
    app.register(keys)
    app.register(accessTokens)
    app.register(passwordHasher)
    app.register(passwordPolicy)
    app.register(webauthn)
    app.register(mailTransport, options)
    app.register(jobs, options)
    app.register(credentialChanges)

    // Stores
    app.register(identityDirectory)
    app.register(accounts)
    app.register(refreshRotation)
    app.register(sessionStore)
    app.register(accountTokens)
    app.register(lockout)
    app.register(knownDevices)
    app.register(audit)
    app.register(outbox)
    app.register(peppers)
    app.register(importKey)
    app.register(bulkFactors)
    app.register(challenges)
    app.register(totp)
    app.register(recoveryCodes)
    app.register(passkeys)
    app.register(bulkAccounts)
    app.register(serviceClients)
    app.register(hashCensus)
    app.register(snapshots)
    app.register(sealedValues)
    app.register(userSearch)

    // Flows
    app.register(mailer)
    app.register(attempts)
    app.register(mailedLinks)
    app.register(sessions)
    app.register(decoyHashes)
    app.register(passwordLogin)
    app.register(refresh)
    app.register(legacyPanelAuth, options)
    app.register(clientCredentials)
    app.register(authentication)
    app.register(enrolment, options)
    app.register(recovery)
    app.register(registration)
    app.register(reauthentication)
    app.register(deletion)
    app.register(revocation)
    app.register(serviceAccounts)
    app.register(codeCheck)
    app.register(secondStep)
    app.register(passkeyLogin)
    app.register(factors)
    app.register(stepUp)
    app.register(selfService)
    app.register(emailChange)
    app.register(totpEnrolment)
    app.register(passkeyEnrolment)
    app.register(reencryption)
    app.register(userAdmin)
    app.register(adminQueries)
    app.register(diagnosis)
    app.register(accountExport)
    app.register(restoration)
    app.register(importBatch)
    app.register(importer)
    app.register(housekeeping)
  },
  { name: 'keyturn-core' },
)
