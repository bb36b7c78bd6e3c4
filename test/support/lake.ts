import { randomUUID } from 'node:crypto';
import { inject } from 'vitest';
import { containerSasUrl } from '../../src/apps/cli/dev/azurite.ts';
import { AzureLake } from '../../src/lake/azure-lake.ts';
import { fixedCredential } from '../../src/lake/credential.ts';
import { parseSasUrl } from '../../src/lake/credentials/urls.ts';
import type { Lake } from '../../src/lake/lake.ts';
import { everyItem } from '../../src/lake/pages.ts';

export const lakeAt = (sasUrl: string) =>
  new AzureLake(fixedCredential(parseSasUrl(sasUrl, 'SAS')));

/** An empty container in the test run's Azurite. */
export async function freshLake(sas?: Parameters<typeof containerSasUrl>[2]) {
  const sasUrl = await containerSasUrl(inject('azurite'), randomUUID(), sas);
  return { sasUrl, lake: lakeAt(sasUrl) };
}

export async function pathsIn(lake: Lake, prefix = '') {
  const paths: string[] = [];
  for await (const { path } of everyItem((cursor) => lake.list(prefix, { cursor })))
    paths.push(path);
  return paths;
}

export async function textIn(lake: Lake, path: string) {
  const blob = await lake.read(path);
  return blob && Buffer.from(blob.bytes).toString();
}
