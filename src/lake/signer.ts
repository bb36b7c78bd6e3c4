import { LakegateError } from '../base/errors/error.ts';
import { blobAddress } from './paths.ts';
import { type Grant, type SigningKey, signSas } from './sas.ts';

export interface Signer {
  /** The URL of one blob, with a SAS that opens no other. Fails with `not_configured` or `lake_*`. */
  blobUrl(path: string, grant: Grant): Promise<string>;
}

/** Gives a key that lasts until this time. */
export type KeySource = (until: Date) => SigningKey | Promise<SigningKey>;

export function signerFor(container: string, keyUntil: KeySource): Signer {
  return {
    async blobUrl(path, grant) {
      const address = blobAddress(container, path);
      const key = await keyUntil(grant.expiresOn);
      return `${address}?${signSas(new URL(container), key, grant, path)}`;
    },
  };
}

export function accountKey(value: string | undefined): KeySource {
  return () => {
    if (value === undefined) {
      throw new LakegateError(
        'not_configured',
        'A SAS cannot sign an upload URL. Set the secret LAKE_ACCOUNT_KEY, or use a service principal: LAKE_URL, LAKE_TENANT_ID, LAKE_CLIENT_ID and LAKE_CLIENT_SECRET.'
      );
    }
    if (!/^[A-Za-z0-9+/]+={0,2}$/.test(value)) {
      throw new LakegateError(
        'not_configured',
        'LAKE_ACCOUNT_KEY is not base64: give the key alone, not a connection string.'
      );
    }
    return { value };
  };
}
