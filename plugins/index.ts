import fp from 'fastify-plugin'
import accountExport from './flows/account-export.ts'
import argon2Login from './flows/argon2-login.ts'
import attempts from './flows/attempts.ts'
import authentication from './flows/authentication.ts'
import clientCredentials from './flows/client-credentials.ts'
import codeCheck from './flows/code-check.ts'
import deletion from './flows/deletion.ts'
import diagnosis from './flows/diagnosis.ts'
import dummies from './flows/dummies.ts'
import emailChange from './flows/email-change.ts'
import enrolment from './flows/enrolment.ts'
import factors from './flows/factors.ts'
import freshProof from './flows/fresh-proof.ts'
import housekeeping from './flows/housekeeping.ts'
import importer from './flows/import.ts'
import importBatch from './flows/import-batch.ts'
import legacyPanelAuth, { type LegacyPanelOptions } from './flows/legacy-panel-auth.ts'
import levers from './flows/levers.ts'
import mailedLinks from './flows/mailed-links.ts'
import mailer from './flows/mailer.ts'
import passkeyEnrolment from './flows/passkey-enrolment.ts'
import passkeyLogin from './flows/passkey-login.ts'
import reauthentication from './flows/reauthentication.ts'
import records from './flows/records.ts'
import recovery from './flows/recovery.ts'
import reencryption from './flows/reencryption.ts'
import refresh from './flows/refresh.ts'
import registration from './flows/registration.ts'
import restoration from './flows/restoration.ts'
import secondStep from './flows/second-step.ts'
import selfService from './flows/self-service.ts'
import serviceAccounts from './flows/service-accounts.ts'
import sessions from './flows/sessions.ts'
import totpEnrolment from './flows/totp-enrolment.ts'
import userAdmin from './flows/user-admin.ts'
import accessTokens from './platform/access-tokens.ts'
import credentialChanges from './platform/credential-changes.ts'
import database from './platform/database.ts'
import type { HookOptions } from './platform/hooks.ts'
import jobs, { type JobOptions } from './platform/jobs.ts'
import keys from './platform/keys.ts'
import mailTransport, { type MailOptions } from './platform/mail-transport.ts'
import metrics from './platform/metrics.ts'
import passwordHasher from './platform/password-hasher.ts'
import passwordPolicy from './platform/password-policy.ts'
import settings, { type Settings } from './platform/settings.ts'
import webauthn from './platform/webauthn.ts'
import accountTokens from './stores/account-tokens.ts'
import accounts from './stores/accounts.ts'
import audit from './stores/audit.ts'
import bulkAccounts from './stores/bulk-accounts.ts'
import bulkFactors from './stores/bulk-factors.ts'
import challenges from './stores/challenges.ts'
import families from './stores/families.ts'
import hashCensus from './stores/hash-census.ts'
import identityDirectory from './stores/identity-directory.ts'
import importKey from './stores/import-key.ts'
import knownDevices from './stores/known-devices.ts'
import lockout from './stores/lockout.ts'
import outbox from './stores/outbox.ts'
import passkeys from './stores/passkeys.ts'
import peppers from './stores/peppers.ts'
import recoveryCodes from './stores/recovery-codes.ts'
import refreshRotation from './stores/refresh-rotation.ts'
import sealedValues from './stores/sealed-values.ts'
import serviceClients from './stores/service-clients.ts'
import snapshots from './stores/snapshots.ts'
import totp from './stores/totp.ts'
import userSearch from './stores/user-search.ts'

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
    app.register(families)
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
    app.register(dummies)
    app.register(argon2Login)
    app.register(refresh)
    app.register(legacyPanelAuth, options)
    app.register(clientCredentials)
    app.register(authentication)
    app.register(enrolment, options)
    app.register(recovery)
    app.register(registration)
    app.register(reauthentication)
    app.register(deletion)
    app.register(levers)
    app.register(serviceAccounts)
    app.register(codeCheck)
    app.register(secondStep)
    app.register(passkeyLogin)
    app.register(factors)
    app.register(freshProof)
    app.register(selfService)
    app.register(emailChange)
    app.register(totpEnrolment)
    app.register(passkeyEnrolment)
    app.register(reencryption)
    app.register(userAdmin)
    app.register(records)
    app.register(diagnosis)
    app.register(accountExport)
    app.register(restoration)
    app.register(importBatch)
    app.register(importer)
    app.register(housekeeping)
  },
  { name: 'keyturn-core' },
)
