import { hasCode } from '../../base/errors/error.ts';
import { AzureLake } from '../../lake/azure-lake.ts';
import { connect } from '../../lake/connect.ts';
import { fixedCredential } from '../../lake/credential.ts';
import { readLakeSecrets, type Secrets } from '../../lake/credentials/secrets.ts';
import type { Lake } from '../../lake/lake.ts';
import type { Config } from '../../operations/config/schema.ts';
import { compactionChecks, redactionChecks, spoolCheck, telemetryChecks } from './background.ts';
import { bindingChecks, flagChecks } from './bindings.ts';
import { expiriesOf, expiryCheck } from './expiry.ts';
import { PRINCIPAL } from './fixes.ts';
import { accessChecks, signingCheck } from './probe.ts';
import { type Check, failed, type Report, reportOf } from './report.ts';
import { secretChecks } from './secrets.ts';

export interface Subject {
  readonly config: Config;
  readonly secrets: Secrets;
  /** The names of the Worker's bindings, if they are known. */
  readonly bindings: readonly string[] | undefined;
  /** The Worker's compatibility flags, if they are known. */
  readonly flags?: readonly string[] | undefined;
  /** Only a running gateway can reach it. */
  readonly spool?: R2Bucket | undefined;
}

/** Connects afresh, so that a key which the gateway still holds cannot hide a dead client secret. */
export async function examine({
  config,
  secrets,
  bindings,
  flags,
  spool,
}: Subject): Promise<Report> {
  const { checks, lake } = await examineLake(secrets, config);
  return reportOf([
    ...checks,
    ...secretChecks(config, secrets),
    ...(bindings ? await bindingChecks(bindings, config, lake) : []),
    ...(flags ? flagChecks(flags, config) : []),
    ...(spool ? [await spoolCheck(spool, new Date())] : []),
    ...(lake ? await compactionChecks(lake).catch(unread('compaction')) : []),
    ...(lake ? await redactionChecks(lake, config).catch(unread('sensitive fields')) : []),
    ...telemetryChecks(secrets),
  ]);
}

/** State that this release cannot read fails its check. The lake's own checks report an outage. */
function unread(name: string): (error: unknown) => Check[] {
  return (error) =>
    hasCode(error, 'state_unreadable')
      ? [failed(name, 'Its state cannot be read.', error.message)]
      : [];
}

/** From the message of a `not_configured`, which names the secret and the remedy. */
export function unusable(message: string): Check {
  return failed('credentials', 'A secret is missing or cannot be used.', message);
}

async function examineLake(
  secrets: Secrets,
  config: Config
): Promise<{ checks: Check[]; lake?: Lake }> {
  try {
    const lakeSecrets = readLakeSecrets(secrets);
    const { lake, signer, delegation } = connect(lakeSecrets);
    const probes = await Promise.all([
      ...lakeSecrets.sasUrls.map(({ name, sas }) =>
        accessChecks(name, new AzureLake(fixedCredential(sas)))
      ),
      delegation ? accessChecks(PRINCIPAL, new AzureLake(delegation)) : [],
      signingCheck(delegation ? PRINCIPAL : 'LAKE_ACCOUNT_KEY', signer, config),
    ]);
    const checks = [
      ...lakeSecrets.faults.map(({ message }) => unusable(message)),
      ...expiriesOf(lakeSecrets).map((expiry) => expiryCheck(expiry, new Date())),
      ...probes.flat(),
    ];
    return { checks, lake };
  } catch (error) {
    if (hasCode(error, 'not_configured')) return { checks: [unusable(error.message)] };
    throw error;
  }
}
