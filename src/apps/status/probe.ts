import { LakegateError } from '../../base/errors/error.ts';
import { AzureLake } from '../../lake/azure-lake.ts';
import { fixedCredential } from '../../lake/credential.ts';
import type { Lake } from '../../lake/lake.ts';
import { CLOCK_SKEW_MS } from '../../lake/sas.ts';
import type { Signer } from '../../lake/signer.ts';
import type { Config } from '../../operations/config/schema.ts';
import { UPLOAD_DEFAULTS } from '../../operations/config/settings/uploads.ts';
import { hasUploads } from './bindings.ts';
import { causeOf, fixFor, PRINCIPAL, ROLE_FIX, storageCodeOf } from './fixes.ts';
import { type Check, failed, lacking, passed } from './report.ts';

const PROBES = 'system/probes/';
const BODY = new TextEncoder().encode('Lakegate tried its permissions with this file.\n');
const AS_TEXT = { contentType: 'text/plain' };

/** The storage codes that tell of one permission, not of the credential as a whole. */
const NOT_PERMITTED = [
  'AuthorizationPermissionMismatch',
  'AuthorizationResourceTypeMismatch',
  'UnauthorizedBlobOverwrite',
];

type Permissions = Record<'list' | 'create' | 'read' | 'write' | 'delete', boolean>;

/** Tries each permission that the gateway needs, on a blob of its own. */
export async function accessChecks(name: string, lake: Lake): Promise<Check[]> {
  let held: Permissions;
  try {
    held = await tryPermissions(lake);
  } catch (error) {
    if (!(error instanceof LakegateError)) throw error;
    return [failed(`${name}: reach`, causeOf(error), fixFor(error, name))];
  }
  const checkOf = ([permission, isHeld]: [string, boolean]): Check => {
    const title = `${name}: ${permission}`;
    if (isHeld) return passed(title, 'Allowed.');
    const leftOver = permission === 'delete' && held.create ? ` ${PROBES}kept stays behind.` : '';
    const sasFix = `Generate a container SAS with the permissions rcwdl: this one lacks "${permission[0]}".`;
    return failed(title, `Refused.${leftOver}`, name === PRINCIPAL ? ROLE_FIX : sasFix);
  };
  return [passed(`${name}: reach`, 'The lake answers.'), ...Object.entries(held).map(checkOf)];
}

async function tryPermissions(lake: Lake): Promise<Permissions> {
  const list = await isPermitted(() => lake.list(PROBES, { limit: 1 }));
  const own = PROBES + crypto.randomUUID();
  // Without the right to delete, every run uses one name, so that probes do not pile up.
  const mayDelete = await isPermitted(() => lake.remove(own));
  const path = mayDelete ? own : `${PROBES}kept`;
  try {
    const create = await isPermitted(() => lake.create(path, BODY, AS_TEXT));
    const read = await isPermitted(() => lake.read(path));
    const write = await isPermitted(() => lake.replace(path, BODY, AS_TEXT, '*'));
    return { list, create, read, write, delete: mayDelete };
  } finally {
    if (mayDelete) await lake.remove(path);
  }
}

async function isPermitted(action: () => Promise<unknown>): Promise<boolean> {
  try {
    await action();
    return true;
  } catch (error) {
    if (NOT_PERMITTED.includes(storageCodeOf(error) ?? '')) return false;
    throw error;
  }
}

/** Signs a URL, and uploads through it as a partner would. `name` is the credential that signs. */
export async function signingCheck(name: string, signer: Signer, config: Config): Promise<Check> {
  // The longest that a partner gets, since the account's expiration policy may refuse only that.
  const seconds = Math.max(
    config.streams['*']?.uploads?.urlSeconds ?? UPLOAD_DEFAULTS.urlSeconds,
    ...Object.values(config.streams).map(({ uploads }) => uploads?.urlSeconds ?? 0)
  );
  const path = PROBES + crypto.randomUUID();
  try {
    const grant = {
      permissions: 'rcwd',
      expiresOn: new Date(Date.now() + Math.max(seconds * 1000, CLOCK_SKEW_MS)),
    };
    const [address = '', query = ''] = (await signer.blobUrl(path, grant)).split('?');
    const container = address.slice(0, -path.length - 1);
    const lake = new AzureLake(fixedCredential({ container, query }));
    await lake.create(path, BODY, AS_TEXT);
    await lake.remove(path);
    return passed('uploads', 'The lake takes an upload through a signed URL.');
  } catch (error) {
    if (!(error instanceof LakegateError)) throw error;
    if (error.code !== 'not_configured') {
      const skew = CLOCK_SKEW_MS / 1000;
      const policy = ` If the account has a SAS expiration policy, keep uploads.urlSeconds, now ${seconds}, ${skew} below its limit.`;
      const isDenial = error.code === 'lake_denied' && storageCodeOf(error) !== undefined;
      return failed('uploads', causeOf(error), fixFor(error, name) + (isDenial ? policy : ''));
    }
    return lacking('uploads', hasUploads(config), 'Upload URLs cannot be signed.', error.message);
  }
}
