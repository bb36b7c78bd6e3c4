import { afterAll, expect, it } from 'vitest';
import { startGateway } from '../support/gateway.ts';
import { eventsIn } from '../support/journal.ts';
import { freshLake, pathsIn } from '../support/lake.ts';
import { startProxy } from '../support/proxy.ts';

const proxy = await startProxy((await freshLake()).sasUrl, { adls: true });
const gateway = await startGateway({ sasUrl: proxy.sasUrl });
afterAll(async () => {
  await gateway.stop();
  proxy.stop();
});

it("keeps to ADLS's rules with the longest names, landing, quarantining and committing", async () => {
  const stream = `${'s'.repeat(64)}/${'t'.repeat(128)}`;
  const post = async (id: string, body: string) => {
    const headers = { 'content-type': `application/json; note=${'%'.repeat(2000)}` };
    const path = `/ingest/${stream}?id=${encodeURIComponent(id)}`;
    return (await gateway.fetch(path, { method: 'POST', body, headers })).status;
  };
  const [id, key] = ['😀'.repeat(256), '東😀'.repeat(2000)];
  expect(await post(id, '1')).toBe(201);
  expect(await post('ends.', '1')).toBe(201);
  expect(await post(id, '2')).toBe(422);
  expect(await post(id, `{"${key}":1,"${key}":2}`)).toBe(400);
  expect(await pathsIn(gateway.lake, 'quarantine/')).toHaveLength(2);
  await expect.poll(() => eventsIn(gateway.lake, stream)).toHaveLength(2);
});
