import { AzureLake } from './azure-lake.ts';
import { type ContainerSas, type Credential, fixedCredential } from './credential.ts';
import { Delegation } from './credentials/delegation.ts';
import type { LakeSecrets } from './credentials/secrets.ts';
import { expiryOf } from './credentials/urls.ts';
import { accountKey, type Signer, signerFor } from './signer.ts';

export interface Connection {
  readonly lake: AzureLake;
  readonly signer: Signer;
  /** The service principal's, if one is set. */
  readonly delegation: Delegation | undefined;
}

/**
 * While a SAS URL is set, a service principal only signs, so it can be tried before it is relied on.
 * `background` keeps a renewal alive past the request that began it.
 */
export function connect(
  secrets: LakeSecrets,
  background: Delegation['background'] = () => undefined
): Connection {
  const delegation = secrets.principal && new Delegation(secrets.principal, background);
  const [first, second] = secrets.sasUrls.map(({ sas }) => sas);
  const sasUrls = first && (second ? rotatingCredential(first, second) : fixedCredential(first));
  const keys = delegation
    ? (time: Date) => delegation.keyUntil(time)
    : accountKey(secrets.accountKey);
  return {
    lake: new AzureLake((sasUrls ?? delegation) as Credential),
    signer: signerFor(secrets.container, keys),
    delegation,
  };
}

interface Candidate {
  readonly sas: ContainerSas;
  readonly ends: number;
}

/** Stays with one SAS until it expires or is refused, and then with the other. */
function rotatingCredential(first: ContainerSas, second: ContainerSas): Credential {
  let active = candidate(first);
  let spare = candidate(second);
  const swap = (): void => {
    [active, spare] = [spare, active];
  };
  return {
    current() {
      const now = Date.now();
      if (active.ends <= now && spare.ends > now) swap();
      return active.sas;
    },
    refused(sas) {
      // Of many requests that were refused together, only the first swaps.
      if (sas === active.sas) swap();
      return true;
    },
  };
}

function candidate(sas: ContainerSas): Candidate {
  return { sas, ends: expiryOf(sas)?.getTime() ?? Infinity };
}
