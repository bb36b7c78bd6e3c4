import { expect, it } from 'vitest';
import { ADMIN } from '../../src/operations/access/caller.ts';
import { Keys } from '../../src/operations/access/keys.ts';
import { KeyLog } from '../../src/operations/access/store/log.ts';
import { takeUnannounced } from '../../src/sources/uploads/complete.ts';
import { readTicket } from '../../src/sources/uploads/ticket.ts';
import { openUpload } from '../../src/sources/uploads/urls.ts';
import { logOf, runtimeOn, STREAM } from '../support/batches.ts';
import { memoryLake } from '../support/memory-lake.ts';

// With no grant, the ticket names its key as those of the first release do.
it.each([
  [-1000, undefined],
  [1000, 'upload_revoked'],
])("a file that is whole %i ms from its key's expiry ends with %s", async (ms, code) => {
  const lake = memoryLake();
  const keys = new Keys(new KeyLog(lake), 1000);
  const runtime = { ...runtimeOn(lake), keys, signer: { blobUrl: async () => '' } };
  const expiresAt = new Date(Date.now() + 60_000).toISOString();
  const key = await keys.create(ADMIN, { name: 'a', streams: ['*'], rights: ['write'], expiresAt });
  const request = { stream: STREAM, name: 'a.csv', sender: 'a', keyId: key.id };
  const { batch } = await openUpload(runtime, request);
  const ticket = await readTicket(lake, { stream: STREAM, id: batch });
  await lake.create(ticket.path, Buffer.from('id\n1\n'), { contentType: 'text/csv' });
  const blob = {
    ...(await lake.head(ticket.path)),
    modified: new Date(Date.parse(expiresAt) + ms),
  };
  runtime.clock.ahead = 120_000;
  expect((await takeUnannounced(runtime, ticket, blob))?.id).toBe(code ? undefined : batch);
  expect((await logOf(lake, batch)).error?.code).toBe(code);
});
