import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import {
  BlobServiceClient,
  ContainerSASPermissions,
  StorageSharedKeyCredential,
} from '@azure/storage-blob';
import { CLOCK_SKEW_MS } from '../../../lake/sas.ts';
import { Child, scriptIn } from './child.ts';

/** durable-azurite.ts, as it is built beside the command. */
const DURABLE_AZURITE = new URL('./durable-azurite.js', import.meta.url);

const ACCOUNT = 'lakegate';
const YEAR_MS = 365 * 24 * 60 * 60 * 1000;

/** Read, create, write, delete and list: what docs/credentials.md asks of a real SAS. */
const PERMISSIONS = 'rcwdl';

export interface Azurite {
  readonly url: string;
  readonly account: string;
  readonly accountKey: string;
}

/** Starts the blob service on a free port. It keeps its blobs in `lake/` of the folder, or in memory. */
export function startAzurite(
  folder?: string,
  flags: readonly string[] = [],
  onLine?: (line: string) => void
): { child: Child; ready: Promise<Azurite> } {
  const accountKey = randomBytes(64).toString('base64');
  const child = new Child('Azurite', {
    script:
      folder === undefined
        ? scriptIn('azurite', 'dist/src/blob/main.js')
        : fileURLToPath(DURABLE_AZURITE),
    args: [
      ...(folder === undefined ? ['--inMemoryPersistence'] : ['--location', join(folder, 'lake')]),
      ...['--blobHost', '127.0.0.1', '--blobPort', '0'],
      ...['--silent', '--disableTelemetry', '--skipApiVersionCheck'],
      ...flags,
    ],
    env: { AZURITE_ACCOUNTS: `${ACCOUNT}:${accountKey}` },
    onLine,
  });
  const ready = child
    .printed(/listens on (https?:\S+)/)
    .then(([, origin]) => ({ url: `${origin}/${ACCOUNT}`, account: ACCOUNT, accountKey }));
  return { child, ready };
}

/** Creates the container if need be, and gives its URL with a SAS. */
export async function containerSasUrl(
  { url, account, accountKey }: Azurite,
  name: string,
  { permissions = PERMISSIONS, expiresOn = new Date(Date.now() + YEAR_MS) } = {}
): Promise<string> {
  const credential = new StorageSharedKeyCredential(account, accountKey);
  const container = new BlobServiceClient(url, credential).getContainerClient(name);
  await container.createIfNotExists();
  return container.generateSasUrl({
    permissions: ContainerSASPermissions.parse(permissions),
    startsOn: new Date(Math.min(Date.now(), expiresOn.getTime()) - CLOCK_SKEW_MS),
    expiresOn,
  });
}
